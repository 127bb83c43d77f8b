import { type Failure, failureOf, PawlError } from '../core/errors.ts'
import { replyText } from '../core/messages.ts'
import type { Charge, RecordOf, RunRecord } from '../core/records.ts'
import type { Trace } from '../core/state.ts'
import type { Reply, Watch } from '../models/types.ts'
import { callModel } from './model-call.ts'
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

export async function askModel(session: Session, trace: Trace): Promise<void> {
  const { emit, runId: run } = session
  const watch: Watch | undefined = emit && ((progress) => emit({ ...progress, run, trace: trace.id }))
  try {
    await callModel(session, {
      model: `role:${trace.role}`,
      request: requestFor(session.state, trace),
      watch,
      record: (reply, charge) => recordsOf(session, trace, reply, charge),
    })
  } catch (error) {
    // Asking again would change nothing, so these are the trace's own failures and no outage.
    if (!PawlError.is(error, 'context_overflow') && !PawlError.is(error, 'too_large')) throw error
    await session.append({ type: 'trace.failed', trace: trace.id, error: failureOf(error) })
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
