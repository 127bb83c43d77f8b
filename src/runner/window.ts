import type { Message } from '../core/messages.ts'
import { type RunState, roleOf, type Trace } from '../core/state.ts'

/** Prose takes about four bytes a token, and code or JSON about three. */
export const BYTES_PER_TOKEN = 3
const TOKENS_PER_FILE = 1600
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

const estimates = new WeakMap<object, number>()

/** About how many tokens these messages or tools take. Neither ever changes, so each is measured once. */
export function estimate(items: readonly object[] = []): number {
  let tokens = 0
  for (const item of items) {
    const known = estimates.get(item) ?? measure(item)
    estimates.set(item, known)
    tokens += known
  }
  return tokens
}

function measure(item: object): number {
  let files = 0
  const json = JSON.stringify(item, (key, value) => {
    if (value?.type === 'file' && value.mediaType) files += 1
    else if (key !== 'providerOptions') return value
    return undefined
  })
  return Math.ceil(Buffer.byteLength(json) / BYTES_PER_TOKEN) + files * TOKENS_PER_FILE
}

/** The size of a trace's next request by the provider's last count, and our estimate of what came after. */
export function countedSize({ messages, counted = 0 }: Trace): number {
  const isReply = ({ role }: Message) => role === 'assistant'
  return counted && counted + estimate(messages.slice(messages.findLastIndex(isReply) + 1))
}
