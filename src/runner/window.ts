import { BYTES_PER_TOKEN, estimate } from '../core/estimate.ts'
import type { Message } from '../core/messages.ts'
import { type RunState, roleOf, type Trace } from '../core/state.ts'

/** A result with more characters than this becomes an artifact, and the model gets its start. */
const LARGE_RESULT = 32_000

/** A trace's window in tokens: as the app states it, or as an overflow has shown it. It is never guessed. */
export function windowOf(state: RunState, trace: Trace): number | undefined {
  return trace.window ?? roleOf(state, trace).context?.window
}

/** The characters of one result that a trace is shown whole: at most a fifth of its window. */
export function resultRoom(state: RunState, trace: Trace): number {
  return Math.min(LARGE_RESULT, Math.ceil(((windowOf(state, trace) ?? Infinity) * BYTES_PER_TOKEN) / 5))
}

/** The size of a trace's next request by the provider's last count, and our estimate of what came after. */
export function countedSize({ messages, counted = 0 }: Trace): number {
  const isReply = ({ role }: Message) => role === 'assistant'
  return counted && counted + estimate(messages.slice(messages.findLastIndex(isReply) + 1))
}
