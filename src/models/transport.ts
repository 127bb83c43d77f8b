import { checkSize } from '../core/json.ts'

/** `JSON.stringify` escapes a surrogate only when it stands alone. */
const LONE_SURROGATE = /\\\\|\\ud[89a-f][\da-f]{2}/g

/** The `fetch` of every model that Pawl connects to by name. */
export const transport: typeof fetch = async (url, init) => {
  // Half an emoji, as a tool that slices text returns, makes servers refuse this and every later request.
  const body =
    typeof init?.body === 'string'
      ? init.body.replace(LONE_SURROGATE, (match) => (match === '\\\\' ? match : '\ufffd'))
      : init?.body
  const response = await fetch(url, { ...init, body })
  return response.body ? new Response(response.body.pipeThrough(lineLimit()), response) : response
}

/** A provider's package buffers a line until it ends, out of sight of the limit on the reply. */
function lineLimit() {
  let bytes = 0
  return new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const lineEnd = chunk.lastIndexOf(0x0a)
      bytes = lineEnd < 0 ? bytes + chunk.length : chunk.length - lineEnd
      checkSize('model reply', bytes)
      controller.enqueue(chunk)
    },
  })
}
