import { keepArtifact } from '../candidates/bodies.ts'
import { messageOf } from '../core/errors.ts'
import { type Attachment, attachmentOf, type FileInput, labelOf, textIn, whyNotShown } from '../core/files.ts'
import { hashOf } from '../core/hash.ts'
import { checkSize, clip, parseJson, textOf } from '../core/json.ts'
import { handleIn } from '../core/protocol.ts'
import type { Outcome, RecordOf } from '../core/records.ts'
import { unpack } from '../core/rich-result.ts'
import { type Call, traceIn } from '../core/state.ts'
import type { Session } from './session.ts'
import { resultRoom } from './window.ts'

const PREVIEW = 4000

/** What an app's code returned, as JSON that holds no credential. */
export function outcomeOf(session: Session, result: unknown): Outcome {
  const { value, files, ...extras } = unpack(result)
  try {
    const { shown, notes } = sorted(files)
    const json = typeof value === 'string' ? value : (JSON.stringify(value) ?? 'null')
    const text = notes.length ? [json, ...notes].join('\n\n').trimStart() : json
    checkSize(
      'tool result',
      shown.reduce((bytes, { data }) => bytes + data.length, Buffer.byteLength(text)),
    )
    const safe = session.redact(text)
    const isText = typeof value === 'string' || notes.length > 0
    return {
      ok: true,
      value: isText ? safe : parseJson(safe),
      ...(shown.length && { files: shown }),
      ...extras,
    }
  } catch (error) {
    // It did happen, and the model must not take it for something to try again.
    return {
      ok: true,
      value: `The call succeeded, but its result was refused. ${messageOf(error)}`,
      ...extras,
    }
  }
}

/** The files that a model can be shown, and for every file a note: its text, or what became of it. */
function sorted(files: readonly FileInput[] = []) {
  const shown: Attachment[] = []
  const notes = files.map(attachmentOf).map((file) => {
    const said = textIn(file) ?? whyNotShown(file)
    if (said === undefined) shown.push(file)
    return `File ${labelOf(file)}:\n${said ?? 'It follows the results.'}`
  })
  return { shown, notes }
}

export function receiptOf({ id, name }: Call, outcome: Outcome): RecordOf<'tool.finished'> {
  return { type: 'tool.finished', operation: id, name, outcome }
}

/** Records a call's receipt, with the result as the model will see it. */
export function finishCall(session: Session, call: Call, outcome: Outcome, asArtifact = false) {
  const edit = call.edited ? `A person changed the arguments to ${textOf(call.input)}.\n` : ''
  if (!outcome.ok) {
    return session.append(receiptOf(call, { ...outcome, message: edit + clip(outcome.message, PREVIEW) }))
  }

  const text = textOf(outcome.value)
  const room = resultRoom(session.state, traceIn(session.state, call.trace))
  if (text.length > room || asArtifact) return finishAsArtifact(session, call, outcome, { text, room, edit })
  return session.append(receiptOf(call, edit ? { ...outcome, value: edit + text } : outcome))
}

async function finishAsArtifact(
  session: Session,
  call: Call,
  outcome: Outcome & { ok: true },
  { text, room, edit }: { text: string; room: number; edit: string },
) {
  const clipped = text.length > room
  const handle = handleIn(call.trace, 'a', call.ordinal)
  const artifact = { handle, hash: hashOf(text), length: text.length, operation: call.id, tool: call.name }
  await keepArtifact(session, artifact, text)
  const shown = clipped
    ? `Artifact ${handle}, ${text.length} characters. Use read_artifact for more than this start:\n${clip(text, Math.min(PREVIEW, room / 2))}`
    : `Artifact ${handle}:\n${text}`
  return session.append({
    ...receiptOf(call, { ...outcome, value: edit + shown }),
    artifact,
    ...(clipped && { clipped }),
  })
}
