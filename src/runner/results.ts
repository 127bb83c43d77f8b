import { keepArtifact } from '../candidates/bodies.ts'
import { messageOf } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { checkSize, clip, parseJson, textOf } from '../core/json.ts'
import { handleIn } from '../core/protocol.ts'
import type { Outcome, RecordOf } from '../core/records.ts'
import type { Call } from '../core/state.ts'
import type { Session } from './session.ts'

/** A result with more characters than this becomes an artifact, and the model gets its start. */
export const LARGE_RESULT = 32_000
const PREVIEW = 4000

/** What an app's code returned, as JSON that holds no credential. */
export function outcomeOf(session: Session, value: unknown): Outcome {
  try {
    const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? 'null')
    checkSize('tool result', Buffer.byteLength(text))
    const safe = session.redact(text)
    return { ok: true, value: typeof value === 'string' ? safe : parseJson(safe) }
  } catch (error) {
    // It did happen, and the model must not take it for something to try again.
    return { ok: true, value: `The call succeeded, but its result was refused. ${messageOf(error)}` }
  }
}

export function receiptOf({ id, name }: Call, outcome: Outcome): RecordOf<'tool.finished'> {
  return { type: 'tool.finished', operation: id, name, outcome }
}

/** Records a call's receipt, with the result as the model will see it. */
export async function finishCall(session: Session, call: Call, outcome: Outcome, asArtifact = false) {
  const edit = call.edited ? `A person changed the arguments to ${textOf(call.input)}.\n` : ''
  if (!outcome.ok) {
    return session.append(receiptOf(call, { ok: false, message: edit + clip(outcome.message, PREVIEW) }))
  }

  const text = textOf(outcome.value)
  const clipped = text.length > LARGE_RESULT
  if (!clipped && !asArtifact) {
    return session.append(receiptOf(call, edit ? { ok: true, value: edit + text } : outcome))
  }

  const handle = handleIn(call.trace, 'a', call.ordinal)
  const artifact = { handle, hash: hashOf(text), length: text.length, operation: call.id, tool: call.name }
  await keepArtifact(session, artifact, text)
  const shown = clipped
    ? `Artifact ${handle}, ${text.length} characters. Use read_artifact for more than this start:\n${clip(text, PREVIEW)}`
    : `Artifact ${handle}:\n${text}`
  return session.append({
    ...receiptOf(call, { ok: true, value: edit + shown }),
    artifact,
    ...(clipped && { clipped }),
  })
}
