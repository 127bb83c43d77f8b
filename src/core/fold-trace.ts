import { compact, tell, tellContract } from './fold-history.ts'
import { hashOf } from './hash.ts'
import type { Json } from './json.ts'
import { replyText, type Tokens } from './messages.ts'
import { ROOT, type TaskContract } from './protocol.ts'
import type { AboutTrace, Entry, RecordOf } from './records.ts'
import { type Call, candidateIn, type RunState, type Trace, traceIn } from './state.ts'
import { change } from './tree.ts'
import { DISCARDED_REPLY } from './wording.ts'

export function startTrace(
  state: RunState,
  id: string,
  role: string,
  contract: TaskContract,
  parent?: Trace,
) {
  parent?.children.push(id)
  const trace: Trace = {
    id,
    role,
    parent: parent?.id,
    depth: parent ? parent.depth + 1 : 0,
    contract,
    contractHash: hashOf(contract),
    messages: [],
    opening: contract,
    performed: [],
    overflows: 0,
    calls: [],
    callCount: 0,
    discarded: 0,
    progress: [],
    artifacts: [],
    earlierArtifacts: 0,
    candidates: [],
    children: [],
  }
  state.traces.set(id, trace)
  tellContract(state, trace)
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
  root.briefing = undefined
  root.earlierArtifacts = root.artifacts.length
  reset(root)
  tellContract(state, root)
}

function reset(trace: Trace): void {
  trace.answer = trace.report = trace.passed = trace.review = trace.failure = undefined
  trace.discarded = trace.overflows = 0
}

/** Sets a trace to work again, with a message that says why. */
export function reopen(trace: Trace, message: string): void {
  reset(trace)
  tell(trace, message)
}

/** It stops at an earlier turn's adoption, which has seen to the rest. */
export function discardCandidates(state: RunState, { candidates }: Trace): void {
  for (let index = candidates.length - 1; index >= 0; index--) {
    const candidate = candidateIn(state, candidates[index] as string)
    if (candidate.state === 'adopted') return
    candidate.state = 'discarded'
  }
}

export function applyToTrace(state: RunState, entry: Entry<AboutTrace>): void {
  const trace = traceIn(state, entry.trace)
  switch (entry.type) {
    case 'context.provided':
      trace.briefing = entry.text
      if (entry.text) tell(trace, entry.text)
      break
    case 'context.compacted':
      compact(state, trace, entry)
      break
    case 'context.overflowed':
      trace.window = entry.window
      trace.overflows += 1
      break
    case 'model.replied':
      takeReply(state, trace, entry)
      break
    case 'model.discarded':
      if (entry.reason === 'length') noteCutOff(trace, entry.tokens)
      trace.discarded += 1
      tell(trace, DISCARDED_REPLY[entry.reason])
      break
    case 'progress.revised':
      trace.progress.push(entry.progress)
      break
    case 'candidate.submitted':
      trace.candidates.push(entry.ref.handle)
      if (!trace.answer) trace.savedDraft = true
      state.candidates.set(entry.ref.handle, {
        ref: entry.ref,
        state: 'proposed',
        validations: [],
        ...(entry.changes && { changes: entry.changes }),
      })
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
      if (state.shared.has(candidateIn(state, entry.candidate).ref.id)) trace.adoption.inherited = true
      state.operations.set(entry.operation, trace.adoption)
      break
    case 'candidate.adopted': {
      const candidate = candidateIn(state, entry.candidate)
      discardCandidates(state, trace)
      candidate.state = 'adopted'
      if (!entry.operation) break
      candidate.adoption = { operation: entry.operation, result: entry.result }
      if (state.workspace)
        state.workspace.base = change(new Map(state.workspace.base), candidate.changes ?? [])
      state.operations.delete(entry.operation)
      trace.adoption = undefined
      break
    }
    case 'trace.failed':
      trace.failure = entry.error
  }
}

/**
 * Anthropic, vLLM and llama.cpp cut a reply off where the window ends, and refuse nothing. It shows when a longer
 * request gets a reply that is shorter by as much.
 */
function noteCutOff(trace: Trace, tokens: Tokens): void {
  const { input, output } = trace.cutOff ?? tokens
  const total = tokens.input + tokens.output
  if (tokens.input > input + 2 && Math.abs(total - input - output) <= 2) trace.window = total
  trace.cutOff = tokens
}

function takeReply(state: RunState, trace: Trace, entry: Entry<RecordOf<'model.replied'>>): void {
  trace.messages.push({ role: 'assistant', content: entry.content })
  trace.discarded = trace.overflows = 0
  trace.counted = entry.tokens.input + entry.tokens.output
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
