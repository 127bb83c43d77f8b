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

/** Runs an app's code for a bounded time, whether or not it heeds its signal. */
export function attempt<T>(
  work: (abortable: Abortable) => T | PromiseLike<T>,
  { timeout, running, grace = 0 }: AttemptOptions,
): Promise<Attempt<T>> {
  return new Promise((resolve) => {
    const controller = new AbortController()
    let heedful = false
    const abortable = {
      get signal() {
        heedful = true
        return controller.signal
      },
    }
    let cutShort: 'timed-out' | 'aborted' | undefined
    let timer = setTimeout(() => cut('timed-out', 0), timeout)

    const finish = (result: Attempt<T>) => {
      clearTimeout(timer)
      running?.delete(abort)
      resolve(result)
    }
    const cut = (kind: NonNullable<typeof cutShort>, wait: number) => {
      cutShort = kind
      clearTimeout(timer)
      running?.delete(abort)
      timer = setTimeout(() => finish({ kind, settled }), wait)
      controller.abort(
        new DOMException(`The call ${kind}.`, kind === 'aborted' ? 'AbortError' : 'TimeoutError'),
      )
    }
    const abort = () => cut('aborted', grace)
    running?.add(abort)

    const settled: Promise<unknown> = new Promise<T>((done) => done(work(abortable))).then(
      // Work that catches its abort returns a fallback, which says nothing of what happened.
      (value) => finish(cutShort && heedful ? { kind: cutShort, settled } : { kind: 'returned', value }),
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
