/** Prose takes about four bytes a token, and code or JSON about three. */
export const BYTES_PER_TOKEN = 3
const TOKENS_PER_FILE = 1600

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
