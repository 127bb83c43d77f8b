import { type Failure, failureOf, PawlError } from '../core/errors.ts'
import { replyText } from '../core/messages.ts'
import type { Charge, RecordOf, RunRecord } from '../core/records.ts'
import type { Trace } from '../core/state.ts'
import type { ModelRequest, Reply } from '../models/types.ts'
import { compactionFor, overflowOf } from './compaction.ts'
import { callModel, type ModelCall } from './model-call.ts'
import { requestFor } from './request.ts'
import type { Session } from './session.ts'

/** A trace fails after this many unusable replies in a row, and at once on a refusal. */
const MAX_DISCARDED = 3

const UNUSABLE: Record<RecordOf<'model.discarded'>['reason'], Failure> = {
  length: {
    code: 'reply_cut_off',
    message: `The model's reply hit its output limit ${MAX_DISCARDED} times in a row.`,
    hint: 'Raise settings.maxOutputTokens, or ask for less.',
  },
  empty: { code: 'reply_empty', message: `The model's reply was empty ${MAX_DISCARDED} times in a row.` },
  refused: { code: 'model_refused', message: 'The model, or its provider, refused to answer.' },
}

/** Asks for the trace's next reply or, if its history no longer fits, for a summary. */
export function askModel(session: Session, trace: Trace): Promise<unknown> {
  const request = requestFor(session.state, trace)
  const call = compactionFor(session.state, trace, request) ?? replyCall(session, trace, request)
  return callModel(session, { trace, model: `role:${trace.role}`, ...call }).catch((error) => {
    // Asking the same again would change nothing, so these are no outage.
    const overflowed = PawlError.is(error, 'context_overflow')
    if (!overflowed && !PawlError.is(error, 'too_large')) throw error
    const lesson = overflowed && overflowOf(session.state, trace, request)
    return session.append(lesson || { type: 'trace.failed', trace: trace.id, error: failureOf(error) })
  })
}

function replyCall(
  session: Session,
  trace: Trace,
  request: ModelRequest,
): Omit<ModelCall, 'trace' | 'model'> {
  const { emit, runId: run } = session
  return {
    request,
    watch: emit && ((progress) => emit({ run, trace: trace.id, ...progress })),
    record: (reply, charge) => recordsOf(session, trace, reply, charge),
  }
}

function recordsOf(session: Session, trace: Trace, reply: Reply, charge: Charge): RunRecord[] {
  const { content, finish, rejected } = reply
  const calls = content.filter((part) => part.type === 'tool-call').length
  if (finish === 'complete' && (calls || replyText(content).trim())) {
    const operations = Array.from({ length: calls || 1 }, () => session.newId())
    return [{ type: 'model.replied', trace: trace.id, content, operations, rejected, ...charge }]
  }

  const reason = finish === 'complete' ? 'empty' : finish
  const discarded: RunRecord = { type: 'model.discarded', trace: trace.id, reason, ...charge }
  const hopeless = reason === 'refused' || trace.discarded + 1 >= MAX_DISCARDED
  return hopeless
    ? [discarded, { type: 'trace.failed', trace: trace.id, error: UNUSABLE[reason] }]
    : [discarded]
}
