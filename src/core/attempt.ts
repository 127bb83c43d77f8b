import { PawlError } from './errors.ts'

export type Attempt<T> =
  | { kind: 'returned'; value: T }
  | { kind: 'threw'; error: unknown }
  /** We stopped waiting. The work was told to abort, but may go on until `settled`. */
  | { kind: 'timed-out' | 'aborted'; settled: Promise<unknown> }

/** Its signal is made on first use, which spares most calls the cost of one. */
export type Abortable = Pick<AbortController, 'signal'>

export interface AttemptOptions {
  timeout: number
  /** While the work runs, this holds a function that aborts it. */
  running?: Set<() => void>
  /** How long aborted work that never looked at its signal may take to return after all. */
  grace?: number
}

/** Knows whether the work has looked at its signal. */
class Interruption implements Abortable {
  readonly controller = new AbortController()
  heeded = false

  get signal(): AbortSignal {
    this.heeded = true
    return this.controller.signal
  }
}

const isThenable = (value: unknown) => typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'

/** Runs an app's code for a bounded time, whether or not it heeds its signal. */
export function attempt<T>(
  work: (abortable: Abortable) => T | PromiseLike<T>,
  { timeout, running, grace = 0 }: AttemptOptions,
): Promise<Attempt<T>> {
  return new Promise((resolve) => {
    const interruption = new Interruption()
    let cutShort: 'timed-out' | 'aborted' | undefined
    let timer: NodeJS.Timeout | undefined

    const finish = (result: Attempt<T>) => {
      clearTimeout(timer)
      running?.delete(abort)
      resolve(result)
    }
    const cut = (kind: NonNullable<typeof cutShort>, wait = 0) => {
      cutShort = kind
      clearTimeout(timer)
      running?.delete(abort)
      timer = setTimeout(() => finish({ kind, settled }), wait)
      interruption.controller.abort(
        new DOMException(`The call ${kind}.`, kind === 'aborted' ? 'AbortError' : 'TimeoutError'),
      )
    }
    const abort = () => cut('aborted', grace)
    running?.add(abort)

    const settled: Promise<unknown> = new Promise<T>((done) => {
      const due = performance.now() + timeout
      const result = work(interruption)
      // No timer could have interrupted work that never waited.
      if (isThenable(result))
        timer ??= setTimeout(cut, Math.max(0, Math.ceil(due - performance.now())), 'timed-out')
      done(result)
    }).then(
      // Work that catches its abort returns a fallback, which says nothing of what happened.
      (value) =>
        finish(cutShort && interruption.heeded ? { kind: cutShort, settled } : { kind: 'returned', value }),
      (error) => finish(cutShort ? { kind: cutShort, settled } : { kind: 'threw', error }),
    )
  })
}

/** The value of an attempt at `what`, or else the reason that there is none, thrown. */
export function unwrap<T>(result: Attempt<T>, what: string, timeout: number): T {
  if (result.kind === 'returned') return result.value
  if (result.kind === 'threw') throw result.error
  if (result.kind === 'aborted') throw new PawlError('run_halted', `${what} was aborted.`)
  throw new PawlError('timed_out', `${what} timed out after ${timeout} ms.`)
}

export async function within<T>(timeout: number, what: string, work: () => T | PromiseLike<T>): Promise<T> {
  return unwrap(await attempt(work, { timeout }), what, timeout)
}
