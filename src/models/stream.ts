import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import { addPart, emptyDraft, finishDraft, type StreamPart } from './reply.ts'
import type { ModelObject, Reply, Watch } from './types.ts'

/** An attempt that gave no reply. `interrupted`: the request was taken, and then broke off or fell silent. */
export interface Fault {
  error: unknown
  interrupted: boolean
}

/** Node's `fetch` gives up after five silent minutes too. */
const IDLE_TIMEOUT = 300_000

/** Returns a function that makes one attempt. It settles on an abort or a silence even if the model does not. */
export function streamer(model: ModelObject, idleTimeout = IDLE_TIMEOUT) {
  return (options: LanguageModelV3CallOptions, signal: AbortSignal, watch?: Watch) =>
    new Promise<Reply | Fault>((resolve) => {
      let reader: ReadableStreamDefaultReader<unknown> | undefined
      let controller: AbortController | undefined
      let fault: Fault | undefined

      const onAbort = () => fail(signal.reason, false)
      const timer = setTimeout(
        () => fail(new Error(`Nothing arrived for ${idleTimeout / 1000} s.`), true),
        idleTimeout,
      )
      signal.addEventListener('abort', onAbort)

      function settle(outcome: Reply | Fault) {
        clearTimeout(timer)
        signal.removeEventListener('abort', onAbort)
        resolve(outcome)
      }

      function fail(error: unknown, interrupted: boolean) {
        fault ??= { error, interrupted }
        settle(fault)
        controller?.abort(error)
        reader?.cancel().catch(() => {})
      }

      // A signal costs more than all the rest of an attempt, so it is made only for a model that reads it.
      function abortSignal() {
        controller ??= new AbortController()
        if (fault) controller.abort(fault.error)
        return controller.signal
      }

      async function read() {
        try {
          Object.defineProperty(options, 'abortSignal', {
            enumerable: true,
            configurable: true,
            get: abortSignal,
          })
          reader = (await model.doStream(options as never)).stream.getReader()
          const draft = emptyDraft()
          while (!fault) {
            const { done, value } = await reader.read()
            if (fault) break
            if (done) return settle(finishDraft(draft))
            timer.refresh()
            addPart(draft, value as StreamPart, watch)
          }
          await reader.cancel()
        } catch (error) {
          fail(error, reader !== undefined)
        }
      }
      read()
    })
}
