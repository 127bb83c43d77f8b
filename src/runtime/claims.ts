import { within } from '../core/attempt.ts'
import { PawlError } from '../core/errors.ts'
import type { RunState } from '../core/state.ts'
import type { Presence } from '../store/store.ts'

const LONGEST_TURN = 1000

interface Claim {
  stop: AbortController
  done: Promise<unknown>
}

/** The runs that this runtime is working on. The journal's fence does the same job between runtimes. */
export class Claims {
  readonly #presence: Presence
  readonly #claims = new Map<string, Claim>()
  readonly #lines = new Map<string, Promise<unknown>>()
  readonly #lingering = new Set<Promise<unknown>>()
  #closed = false

  constructor(presence: Presence) {
    this.#presence = presence
  }

  /** Runs `work` once all earlier work on this run has ended. A stop reaches those still in line too. */
  hold<T>(id: string, work: (stop: AbortSignal) => Promise<T>): Promise<T> {
    if (this.#closed) return Promise.reject(new PawlError('runtime_closed', 'This runtime is closed.'))
    const earlier = this.#claims.get(id)
    const stop = earlier && !earlier.stop.signal.aborted ? earlier.stop : new AbortController()
    const result = Promise.resolve(earlier?.done).then(() => work(stop.signal))
    const release = () => this.#claims.get(id) === claim && this.#claims.delete(id)
    const claim: Claim = { stop, done: result.then(release, release) }
    this.#claims.set(id, claim)
    return result
  }

  /** Work that only stores or queues a run waits for nobody. */
  holdUnless<T>(
    detached: boolean | undefined,
    id: string,
    work: (stop: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return detached && !this.#closed ? work(new AbortController().signal) : this.hold(id, work)
  }

  /** Like `hold`, for work that must not wait for a whole run. */
  holdIdle<T>(id: string, work: () => Promise<T>): Promise<T> {
    return this.#claims.has(id) ? Promise.reject(busy(id)) : this.hold(id, work)
  }

  /**
   * For brief work that needs no claim. Of many writes at once all but one would lose, again and again, so they
   * take turns. Only speed depends on that, so a slow one holds up the rest no longer than a second.
   */
  inTurn<T>(id: string, work: () => Promise<T>): Promise<T> {
    const earlier = Promise.resolve(this.#lines.get(id))
    const result = earlier.then(work)
    const leave = () => this.#lines.get(id) === line && this.#lines.delete(id)
    const line: Promise<unknown> = earlier
      .then(() => within(LONGEST_TURN, 'A turn', () => result))
      .then(leave, leave)
    this.#lines.set(id, line)
    return result
  }

  async stop(id: string): Promise<void> {
    const claim = this.#claims.get(id)
    claim?.stop.abort()
    await claim?.done
  }

  /** Whether someone is at work on a run. Our own name on one that we do not hold is left from a failed write. */
  async isOwned(id: string, owner: string | undefined): Promise<boolean> {
    if (!owner) return false
    return this.#presence.isSelf(owner) ? this.#claims.has(id) : this.#presence.isAlive(owner)
  }

  /** For work that holds the run here, and so has only other runtimes to fear. */
  async isOwnedElsewhere(owner: string | undefined): Promise<boolean> {
    return !!owner && !this.#presence.isSelf(owner) && this.#presence.isAlive(owner)
  }

  /**
   * Whether a run may be taken before its owner's lease has lapsed. The lease is there for an owner that has
   * stored an intent and may be about to act on it. Any other must get past the fence before it can act.
   */
  async isLeftIdle({ life, operations }: RunState): Promise<boolean> {
    if (!life.owner || [...operations.values()].some(({ intent }) => intent)) return false
    return !!(await this.#presence.isAway?.(life.owner.id))
  }

  async refuseIfOwnedElsewhere(id: string, owner: string | undefined): Promise<void> {
    if (await this.isOwnedElsewhere(owner)) throw busy(id)
  }

  readonly linger = (settled: Promise<unknown>): void => {
    this.#lingering.add(settled)
    settled.finally(() => this.#lingering.delete(settled))
  }

  /** Stops every run. Gives the work that was abandoned and has not yet ended, if there is any. */
  async close(): Promise<{ lingering?: Promise<unknown> }> {
    this.#closed = true
    await Promise.all([...this.#claims.keys()].map((id) => this.stop(id)))
    return this.#lingering.size ? { lingering: Promise.all(this.#lingering) } : {}
  }
}

export function busy(id: string): PawlError {
  return new PawlError('run_busy', `Run ${id} is running.`, { hint: 'Stop it first, or wait for it.' })
}
