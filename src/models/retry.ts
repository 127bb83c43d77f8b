import { setTimeout as sleep } from 'node:timers/promises'
import { PawlError } from '../core/errors.ts'
import type { Transient } from './failure.ts'
import type { Fault } from './stream.ts'
import type { Model, ModelRequest, Reply, Watch } from './types.ts'

/** Times are in milliseconds. */
export interface RetryOptions {
  /** How many times a request is sent, the first included. */
  attempts?: number
  /** The wait before the first retry. It doubles with each one, up to `maxDelay`. */
  baseDelay?: number
  maxDelay?: number
  /** The longest wait that a server may ask for. */
  maxWait?: number
}

interface Policy extends RetryOptions {
  /** Throws for a fault that a retry would not cure. */
  explain(fault: Fault): Promise<Transient>
  random(): number
}

export function retrying(
  attempt: (request: ModelRequest, signal: AbortSignal, watch?: Watch) => Promise<Reply | Fault>,
  policy: Policy,
): Model['ask'] {
  return async (request, signal, watch) => {
    for (let count = 1; ; count++) {
      signal.throwIfAborted()
      const outcome = await attempt(request, signal, watch)
      signal.throwIfAborted()
      if ('finish' in outcome) return outcome
      await waitToRetry(policy, outcome, count, signal, watch)
    }
  }
}

/** Throws if there is to be no attempt after the one numbered `count`. */
async function waitToRetry(policy: Policy, fault: Fault, count: number, signal: AbortSignal, watch?: Watch) {
  const { attempts = 6, baseDelay = 1000, maxDelay = 30_000, maxWait = 300_000, explain, random } = policy
  const { message, statedWait } = await explain(fault)
  if (statedWait !== undefined && statedWait > maxWait) {
    throw unavailable(`${message} It asks for a wait of ${Math.ceil(statedWait / 1000)} s.`)
  }
  if (count >= attempts) throw unavailable(count > 1 ? `${message} Tried ${count} times.` : message)

  // Jitter keeps runs that failed together from coming back together. It only lengthens a stated wait.
  const backoff = Math.min(maxDelay, baseDelay * 2 ** (count - 1))
  const wait = Math.ceil(statedWait ? statedWait * (1 + random() / 10) : (backoff * (1 + random())) / 2)
  watch?.({ type: 'model.retrying', message, wait })
  await sleep(wait, undefined, { signal }).catch(() => signal.throwIfAborted())
}

function unavailable(message: string): PawlError {
  return new PawlError('model_unavailable', message, { hint: 'Try again when the model can be reached.' })
}
