import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import type { RunResult } from '../runtime/result.ts'
import type { ApplicationRuntime } from '../runtime/runtime.ts'
import { hear, type LiveRun } from './live.ts'

export interface DriverOptions {
  queueOnly: boolean
  concurrency: number
  onError(error: unknown): void
}

export type Driver = ReturnType<typeof openDriver>

/** Works on runs in the background. A request only ever queues one, durably, so a crash after the reply loses nothing. */
export function openDriver(runtime: ApplicationRuntime, { queueOnly, concurrency, onError }: DriverOptions) {
  const limit = pLimit(concurrency)
  const closing = new AbortController()
  const driving = new Map<string, Promise<RunResult | undefined>>()
  const live = new Map<string, LiveRun>()
  setMaxListeners(0, closing.signal)

  async function work(id: string): Promise<RunResult | undefined> {
    if (closing.signal.aborted) return undefined
    const run: LiveRun = { seq: 0, drafts: new Map() }
    live.set(id, run)
    try {
      return await runtime.resume(id, {
        unattended: true,
        detach: queueOnly,
        handBack: closing.signal,
        onEvent: (event) => hear(run, event),
      })
    } catch (error) {
      return void onError(error)
    } finally {
      live.delete(id)
      driving.delete(id)
    }
  }

  const driver = {
    queueOnly,
    live: live as ReadonlyMap<string, LiveRun>,
    isDriving: (id: string) => driving.has(id),

    /** Takes a run as far as it can go. Gives no result if that could not be tried. */
    drive(id: string): Promise<RunResult | undefined> {
      const result = driving.get(id) ?? limit(work, id)
      driving.set(id, result)
      return result
    },

    /** Sets to work on a run that a request has just queued. */
    take<Result extends RunResult<unknown>>(result: Result): Result {
      if (result.status === 'queued' && !queueOnly) driver.drive(result.id)
      return result
    },

    /** Queues a run that a decision has freed. The decision stands even if that fails. */
    async release(decided: RunResult): Promise<RunResult> {
      if (decided.status !== 'waiting') return decided
      const result = await runtime.resume(decided.id, { detach: true, unattended: true }).catch(onError)
      return result && result.status !== 'blocked' ? driver.take(result) : decided
    },

    /** Lets the calls in flight finish, and leaves their runs queued for the next start. */
    handBack(): Promise<unknown> {
      closing.abort()
      return Promise.all(driving.values())
    },
  }
  return driver
}
