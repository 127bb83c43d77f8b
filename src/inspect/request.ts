import { PawlError } from '../core/errors.ts'
import { fold } from '../core/fold.ts'
import { planFor } from '../core/plan.ts'
import type { ArtifactRef } from '../core/protocol.ts'
import type { Entry, RecordOf } from '../core/records.ts'
import { undoneEntries } from '../core/rewind.ts'
import { candidateIn, traceIn } from '../core/state.ts'
import type { RunEvent } from '../events/run-event.ts'
import type { ModelRequest } from '../models/types.ts'
import { compactionFor } from '../runner/compaction.ts'
import { requestFor } from '../runner/request.ts'
import { findRun, type Host } from '../runtime/host.ts'
import { judgeRequest } from '../validation/judge.ts'
import { subjectFor } from '../validation/subject.ts'
import { bodyOf } from './bodies.ts'
import { eventPage } from './events.ts'
import { traceFinder } from './traces.ts'

export interface SentRequest extends ModelRequest {
  /** The step that holds the reply. */
  seq: number
  model?: string
}

export interface StepDetail {
  event: RunEvent
  /** The model request that led to the step. It is rebuilt from the journal, by the code that sent it. */
  request?: SentRequest
}

const REPLIES = ['model.replied', 'model.discarded', 'context.compacted', 'context.overflowed'] as const
type Reply = Entry<RecordOf<(typeof REPLIES)[number]>>

const isReply = (entry: Entry): entry is Reply => REPLIES.some((type) => type === entry.type)

export async function stepOf(host: Host, id: string, seq: number): Promise<StepDetail> {
  const run = await findRun(host, id)
  const [event] = await (await eventPage(host.store, run))(seq - 1, 1)
  if (!event) {
    const length = await host.store.length(run.key)
    throw new PawlError('step_not_found', `Run ${id} has steps 1 to ${length}, not ${seq}.`)
  }
  const entries = await host.store.read(run.key, 0, event.type === 'judge.replied' ? undefined : seq)
  const entry = entries[seq - 1] as Entry
  const request =
    entry.type === 'judge.replied' ? await judgesRequest(host, entries, entry) : agentsRequest(entries, entry)
  return { event, request }
}

/** `entries` end with `step`. */
function agentsRequest(entries: Entry[], step: Entry): SentRequest | undefined {
  const traceOf = traceFinder(entries)
  const reply = step.type === 'turn.started' ? undefined : lastReply(entries, traceOf(step))
  if (!reply) return undefined
  // Other traces wrote while the model was thinking. The request was made before that, when this one last moved.
  const moved = (entry: Entry) =>
    entry.type === 'run.claimed' ||
    traceOf(entry) === reply.trace ||
    (entry.type === 'review.decided' && entry.child === reply.trace) ||
    (entry.type === 'task.delegated' && entry.children.some((child) => child.trace === reply.trace))
  const state = fold(entries.slice(0, entries.slice(0, reply.seq - 1).findLast(moved)?.seq))
  const trace = traceIn(state, reply.trace)
  const model = state.snapshot.models[`role:${trace.role}`]?.name
  const request = requestFor(state, trace)
  return { seq: reply.seq, model, ...(compactionFor(state, trace, request)?.request ?? request) }
}

/** The last reply of a trace that is still in force. */
function lastReply(entries: Entry[], trace: string | undefined): Reply | undefined {
  const undone = undoneEntries(entries)
  return entries.filter(isReply).findLast((reply) => reply.trace === trace && !undone.has(reply.seq))
}

/** Only the verdict that follows says which candidate was judged, so until then there is nothing to show. */
async function judgesRequest(host: Host, entries: Entry[], reply: Entry<RecordOf<'judge.replied'>>) {
  const next = entries
    .slice(reply.seq)
    .find((it) => it.type === 'run.rewound' || (it.type.endsWith('.validated') && isOf(it, reply.trace)))
  const state = fold(entries.slice(0, reply.seq))
  const trace = traceIn(state, reply.trace)
  const rule = planFor(state.snapshot.declaration, trace).judged.find((it) => it.rule_id === reply.rule_id)
  if (next?.type !== 'candidate.validated' || !rule || !trace.report) return undefined

  const { ref } = candidateIn(state, next.validation.candidate)
  const content = await bodyOf(host, state, ref)
  const read = (cited: ArtifactRef) => bodyOf(host, state, cited)
  const subject = await subjectFor({ trace, report: trace.report, ref, content, read }, rule.scope)
  const { models } = state.snapshot
  const model = (models[`rule:${rule.rule_id}`] ?? models[`role:${trace.role}`])?.name
  return { seq: reply.seq, model, ...judgeRequest(trace, rule, subject) }
}

const isOf = (entry: Entry, trace: string) => 'trace' in entry && entry.trace === trace
