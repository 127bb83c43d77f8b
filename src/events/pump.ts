import type { RunEventProjector } from '../application/services.ts'
import { within } from '../core/attempt.ts'
import { messageOf } from '../core/errors.ts'
import type { Journal } from '../store/journal.ts'
import { eventOf, runKeyOf } from './run-event.ts'

const PAGE = 256
const TIMEOUT = 30_000

/**
 * Carries a run's events to a projector, in order, and never past one that failed. It reads the stored
 * journal and the projector's own cursor, so a crash on either side loses and repeats nothing.
 */
export class RunEventPump {
  readonly #journal: Journal
  readonly #projector: RunEventProjector
  #cursor: number
  #error?: string
  #pumping?: Promise<void>

  constructor(journal: Journal, projector: RunEventProjector) {
    this.#journal = journal
    this.#projector = projector
    this.#cursor = journal.run.notes.projection?.cursor ?? 0
  }

  /** Catches up in the background, unless an event has failed. */
  wake(): void {
    if (this.#error === undefined) this.#pumping ??= this.#pump()
  }

  /** Catches up, trying a failed event again, and notes how far it got. */
  async drain(redact: (text: string) => string): Promise<void> {
    await this.#pumping
    this.#error = undefined
    this.wake()
    await this.#pumping
    await this.#journal.annotate({
      projection: { cursor: this.#cursor, error: this.#error && redact(this.#error) },
    })
  }

  async #pump(): Promise<void> {
    const journal = this.#journal
    const { id, key } = journal.run
    const { nonce } = journal.state
    try {
      this.#cursor = await within(TIMEOUT, 'The projector', () => this.#projector.cursor(runKeyOf(id, nonce)))
      if (!Number.isInteger(this.#cursor) || this.#cursor < 0) {
        this.#cursor = 0
        throw new Error("The projector's cursor must be a whole number: 0 for a run that it has not seen.")
      }
      const seen = this.#cursor
      if (seen > journal.state.seq && seen > (await journal.store.length(key))) {
        this.#cursor = 0
        throw new Error(
          `The projector has seen ${seen} events of this run, which has fewer. Import an older export under a new id.`,
        )
      }
      while (this.#cursor < journal.state.seq) {
        const entries = await journal.store.read(key, this.#cursor, PAGE)
        if (entries.length === 0) break
        for (const entry of entries) {
          await within(TIMEOUT, 'The projector', () => this.#projector.project(eventOf(id, nonce, entry)))
          this.#cursor = entry.seq
        }
      }
    } catch (error) {
      this.#error = messageOf(error)
    }
    this.#pumping = undefined
  }
}
