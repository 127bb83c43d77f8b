import { messageOf, PawlError } from '../core/errors.ts'
import { type JsonObject, parseJson } from '../core/json.ts'
import type { ReplyPart } from '../core/messages.ts'
import type { Reply } from './types.ts'

const CUT_OFF = 'The reply was cut off, so none of its calls ran. Send them again, fewer or shorter.'
const MAYBE_CUT_OFF =
  'The last call of the reply is not valid JSON and may have been cut off, so none of its calls ran. ' +
  'Send them again, fewer or shorter.'
const REFUSED = 'The reply was stopped by a filter, so none of its calls ran.'

/**
 * Gives each call in `content`, in place, a unique id and an object for its input text. Returns the
 * calls that must not run, if there are any.
 */
export function settleCalls(content: ReplyPart[], finish: Reply['finish']): Reply['rejected'] {
  const ids = new Set<string>()
  const reasons: [id: string, reason: string][] = []
  let lastIsBroken = false
  for (const call of content) {
    if (call.type !== 'tool-call') continue
    let id = call.toolCallId
    // An id such as `constructor` would be found in every `rejected` object.
    if (!id || id in Object.prototype) id = 'call'
    while (ids.has(id)) id = `${id}_${ids.size}`
    ids.add(id)
    call.toolCallId = id
    lastIsBroken = false
    try {
      call.input = parseArguments(call.input as string)
    } catch (error) {
      call.input = {}
      lastIsBroken = error instanceof SyntaxError
      const reason = `${lastIsBroken ? 'The arguments are not valid JSON: ' : ''}${messageOf(error)}`
      reasons.push([id, reason])
    }
  }

  // A server may report `tool_calls` for a reply that hit its token cap inside the last call.
  const whole = finish === 'length' ? CUT_OFF : finish === 'refused' ? REFUSED : lastIsBroken && MAYBE_CUT_OFF
  if (whole) return Object.fromEntries([...ids].map((id) => [id, whole]))
  return reasons.length ? Object.fromEntries(reasons) : undefined
}

function parseArguments(text: string): JsonObject {
  // Several servers send no text at all for a tool that takes no arguments.
  const input = text.trim() ? parseJson(text) : {}
  if (typeof input === 'object' && input !== null && !Array.isArray(input)) return input
  throw new PawlError('invalid_arguments', 'The arguments must be a JSON object.')
}
