import { metered } from '../core/bytes.ts'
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
  return metered(await fetch(url, { ...init, body }), (bytes) => checkSize('model reply', bytes))
}
