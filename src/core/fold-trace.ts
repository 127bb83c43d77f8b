import { hashOf } from './hash.ts'
import { clip, type Json } from './json.ts'
import { replyText, userMessage } from './messages.ts'
import { ROOT, type TaskContract } from './protocol.ts'
import type { AboutTrace, Entry, RecordOf } from './records.ts'
import { type Call, candidateIn, type RunState, type Trace, traceIn } from './state.ts'
import { contractText, DISCARDED_REPLY } from './wording.ts'

/** A child is told this much of the root objective, which may be as long as a book. */
const ROOT_OBJECTIVE_IN_VIEW = 2000

export function startTrace(
  state: RunState,
  id: string,
  role: string,
  contract: TaskContract,
  parent?: Trace,
) {
  const inView = parent && clip(traceIn(state, ROOT).contract.objective, ROOT_OBJECTIVE_IN_VIEW)
  parent?.children.push(id)
  state.traces.set(id, {
    id,
    role,
    parent: parent?.id,
    depth: parent ? parent.depth + 1 : 0,
    contract,
    contractHash: hashOf(contract),
    messages: [userMessage(contractText(contract, inView))],
    briefed: false,
    calls: [],
    callCount: 0,
    discarded: 0,
    progress: [],
    artifacts: [],
    candidates: [],
    children: [],
  })
}

export function startTurn(state: RunState, { id, contract }: RecordOf<'turn.started'>): void {
  const previous = state.turns.at(-1)
  state.turns.push({ id, contract })
  if (!previous) {
    startTrace(state, ROOT, state.snapshot.declaration.root, contract)
    return
  }
  previous.ended = state.life
  const root = traceIn(state, ROOT)
  if (root.adoption) state.operations.delete(root.adoption.id)
  root.adoption = undefined
  root.contract = contract
  root.contractHash = hashOf(contract)
  root.briefed = false
  reopen(root, contractText(contract))
}

/** Sets a trace to work again, with a message that says why. */
export function reopen(trace: Trace, message: string): void {
  trace.answer = trace.report = trace.passed = trace.review = trace.failure = undefined
  trace.discarded = 0
  tell(trace, message)
}

/** Many chat templates refuse two user messages in a row, so the second joins the first. */
function tell({ messages }: Trace, text: string): void {
  const last = messages.at(-1)
  if (last?.role !== 'user') messages.push(userMessage(text))
  else messages.splice(-1, 1, { ...last, content: [...last.content, { type: 'text', text: `\n\n${text}` }] })
}

export function discardCandidates(state: RunState, trace: Trace): void {
  for (const handle of trace.candidates) {
    const candidate = candidateIn(state, handle)
    if (candidate.state !== 'adopted') candidate.state = 'discarded'
  }
}

export function applyToTrace(state: RunState, entry: Entry<AboutTrace>): void {
  const trace = traceIn(state, entry.trace)
  switch (entry.type) {
    case 'context.provided':
      trace.briefed = true
      if (entry.text) tell(trace, entry.text)
      break
    case 'model.replied':
      takeReply(state, trace, entry)
      break
    case 'model.discarded':
      trace.discarded += 1
      tell(trace, DISCARDED_REPLY[entry.reason])
      break
    case 'progress.revised':
      trace.progress.push(entry.progress)
      break
    case 'candidate.submitted':
      trace.candidates.push(entry.ref.handle)
      state.candidates.set(entry.ref.handle, { ref: entry.ref, state: 'proposed', validations: [] })
      break
    case 'answer.refused':
      reopen(trace, entry.reason)
      break
    case 'report.submitted':
      trace.answer = undefined
      trace.report = entry.report
      break
    case 'candidate.validated': {
      const candidate = candidateIn(state, entry.validation.candidate)
      candidate.validations.push(entry.validation)
      candidate.state = entry.validation.passed ? 'passed' : 'failed'
      break
    }
    case 'report.validated':
      trace.passed = entry.passed
      break
    case 'repair.requested':
      reopen(trace, entry.feedback)
      break
    case 'adoption.requested':
      trace.adoption = { id: entry.operation, trace: trace.id, name: 'adopt', input: entry.content }
      state.operations.set(entry.operation, trace.adoption)
      break
    case 'candidate.adopted': {
      const candidate = candidateIn(state, entry.candidate)
      candidate.state = 'adopted'
      discardCandidates(state, trace)
      if (!entry.operation) break
      candidate.adoption = { operation: entry.operation, result: entry.result }
      state.operations.delete(entry.operation)
      trace.adoption = undefined
      break
    }
    case 'trace.failed':
      trace.failure = entry.error
  }
}

function takeReply(state: RunState, trace: Trace, entry: Entry<RecordOf<'model.replied'>>): void {
  trace.messages.push({ role: 'assistant', content: entry.content })
  trace.discarded = 0
  for (const part of entry.content) {
    if (part.type !== 'tool-call') continue
    const call: Call = {
      id: entry.operations[trace.calls.length] as string,
      trace: trace.id,
      name: part.toolName,
      input: part.input as Json,
      toolCallId: part.toolCallId,
      ordinal: ++trace.callCount,
    }
    if (entry.rejected && Object.hasOwn(entry.rejected, part.toolCallId)) {
      call.decided = { ok: false, message: entry.rejected[part.toolCallId] as string }
    }
    trace.calls.push(call)
    state.operations.set(call.id, call)
  }
  if (trace.calls.length === 0)
    trace.answer = { text: replyText(entry.content), id: entry.operations[0] as string }
}
