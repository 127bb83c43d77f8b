import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import { addPart, emptyDraft, finishDraft, type StreamPart } from './reply.ts'
import type { ModelObject, Reply, Watch } from './types.ts'

/** An attempt that gave no reply. `interrupted`: the request was taken, and then broke off or fell silent. */
export interface Fault {
  error: unknown
  interrupted: boolean
}

/** One request in flight. */
interface Attempt {
  signal: AbortSignal
  resolve(outcome: Reply | Fault): void
  reader: ReadableStreamDefaultReader<unknown> | undefined
  controller: AbortController | undefined
  guard: { idle: NodeJS.Timeout; onAbort(): void } | undefined
  fault: Fault | undefined
}

/** Node's `fetch` gives up after five silent minutes too. */
const IDLE_TIMEOUT = 300_000

/**
 * A timer and an abort listener cost more than all the rest of an attempt. So an attempt gets them
 * only if it is still running when a shared timer fires, at most this many milliseconds after it began.
 */
const GUARD_DELAY = 10

/** Returns a function that makes one attempt. It settles on an abort or a silence even if the model does not. */
export function streamer(model: ModelObject, idleTimeout = IDLE_TIMEOUT) {
  const unguarded = new Set<Attempt>()
  let timerIsSet = false

  function guardAll() {
    timerIsSet = false
    for (const attempt of unguarded) guard(attempt, idleTimeout)
    unguarded.clear()
  }

  async function read(attempt: Attempt, options: LanguageModelV3CallOptions, watch: Watch | undefined) {
    unguarded.add(attempt)
    if (!timerIsSet) setTimeout(guardAll, GUARD_DELAY)
    timerIsSet = true
    try {
      const reader = (await model.doStream(withSignal(options, attempt) as never)).stream.getReader()
      attempt.reader = reader
      const draft = emptyDraft()
      while (!attempt.fault) {
        const { done, value } = await reader.read()
        if (done || attempt.fault) break
        attempt.guard?.idle.refresh()
        addPart(draft, value as StreamPart, watch)
      }
      if (attempt.fault) throw attempt.fault.error
      settle(attempt, finishDraft(draft))
    } catch (error) {
      fail(attempt, error, attempt.reader !== undefined)
    }
    unguarded.delete(attempt)
  }

  return (options: LanguageModelV3CallOptions, signal: AbortSignal, watch?: Watch) =>
    new Promise<Reply | Fault>((resolve) => {
      read(
        { signal, resolve, reader: undefined, controller: undefined, guard: undefined, fault: undefined },
        options,
        watch,
      )
    })
}

function guard(attempt: Attempt, idleTimeout: number): void {
  const onAbort = () => fail(attempt, attempt.signal.reason, false)
  const onIdle = () => fail(attempt, new Error(`Nothing arrived for ${idleTimeout / 1000} s.`), true)
  attempt.guard = { idle: setTimeout(onIdle, idleTimeout), onAbort }
  if (attempt.signal.aborted) onAbort()
  else attempt.signal.addEventListener('abort', onAbort)
}

function settle({ guard, signal, resolve }: Attempt, outcome: Reply | Fault): void {
  if (guard) {
    clearTimeout(guard.idle)
    signal.removeEventListener('abort', guard.onAbort)
  }
  resolve(outcome)
}

function fail(attempt: Attempt, error: unknown, interrupted: boolean): void {
  attempt.fault ??= { error, interrupted }
  settle(attempt, attempt.fault)
  attempt.controller?.abort(error)
  attempt.reader?.cancel().catch(() => {})
}

const ATTEMPT = Symbol('attempt')

/** An AbortSignal is costly too, so it is made only for a model that reads it. */
const LAZY_SIGNAL: PropertyDescriptor = {
  enumerable: true,
  configurable: true,
  get(this: { [ATTEMPT]: Attempt }) {
    const attempt = this[ATTEMPT]
    attempt.controller ??= new AbortController()
    if (attempt.fault) attempt.controller.abort(attempt.fault.error)
    return attempt.controller.signal
  },
  // Middleware may put its own signal in the place of ours.
  set(value) {
    Object.defineProperty(this, 'abortSignal', { value, writable: true })
  },
}

/** One accessor serves all attempts, since V8 slows down objects that each have their own. */
function withSignal(options: LanguageModelV3CallOptions, attempt: Attempt): LanguageModelV3CallOptions {
  Object.defineProperty(options, ATTEMPT, { value: attempt })
  return Object.defineProperty(options, 'abortSignal', LAZY_SIGNAL)
}
