import type { LanguageModelV3ToolResultPart } from '@ai-sdk/provider'
import { dispel, doubt } from './doubts.ts'
import { notePerformed, tell } from './fold-history.ts'
import { discardCandidates, reopen, startTrace } from './fold-trace.ts'
import type { AboutOperation, Decision, Entry, Outcome } from './records.ts'
import { type Call, type Operation, operationIn, type RunState, type Trace, traceIn } from './state.ts'
import { change } from './tree.ts'
import { attachedText, denialText, doubtfulText, EXPIRED_APPROVAL, revisionText } from './wording.ts'

const PENDING_PREFIX = { approval: 'approval', question: 'question', outcome_unknown: 'unknown' }

export function applyToOperation(state: RunState, entry: Entry<AboutOperation>): void {
  const operation = operationIn(state, entry.operation)
  const trace = traceIn(state, operation.trace)
  const call = operation as Call
  switch (entry.type) {
    case 'pending.opened': {
      // No seq is used twice, not even after a rewind, so an id always means the same arguments.
      const { kind, reason, expiresAt } = entry
      operation.pending = { id: `${PENDING_PREFIX[kind]}-${entry.seq}`, kind, reason, expiresAt }
      break
    }
    case 'pending.resolved':
      operation.pending = undefined
      resolve(operation, entry)
      if (entry.decision === 'not_done') dispel(state, operation)
      break
    case 'effect.started':
      operation.intent = entry
      break
    case 'effect.withdrawn':
      operation.intent = undefined
      break
    case 'effect.found':
      operation.decided = { ok: true, value: entry.result }
      break
    case 'tool.finished':
      if (entry.artifact) {
        trace.artifacts.push(entry.artifact)
        state.artifacts.set(entry.artifact.handle, entry.artifact)
      }
      if (entry.replayed !== undefined) state.replayed.add(entry.replayed)
      if (state.workspace && entry.outcome.ok) change(state.workspace.tree, entry.outcome.changes ?? [])
      if (entry.clipped) state.clipped = true
      if (entry.outcome.ok) dispel(state, call)
      else if (entry.outcome.doubtful) doubt(state, call, entry.outcome.message)
      if (entry.outcome.ok && call.intent) notePerformed(trace, call)
      state.operations.delete(call.id)
      finishCall(trace, call, entry.outcome)
      break
    case 'task.delegated':
      call.children = entry.children.map((child) => child.trace)
      for (const child of entry.children) startTrace(state, child.trace, child.role, child.contract, trace)
      break
    case 'review.decided': {
      const child = traceIn(state, entry.child)
      child.review = entry.review
      if (entry.review.decision === 'reject') discardCandidates(state, child)
      if (entry.review.decision !== 'revise') break
      call.children = [child.id]
      reopen(child, revisionText(entry.review.notes))
    }
  }
}

function resolve(operation: Operation, resolution: Decision): void {
  switch (resolution.decision) {
    case 'approved':
      operation.approved = true
      if (resolution.input === undefined) break
      operation.input = resolution.input
      operation.edited = true
      break
    case 'denied':
      operation.decided = { ok: false, message: denialText(resolution.reason) }
      break
    case 'expired':
      operation.decided = { ok: false, message: EXPIRED_APPROVAL }
      break
    case 'answered':
      operation.decided = { ok: true, value: resolution.answer }
      break
    case 'done':
      operation.decided = { ok: true, value: resolution.result }
      break
    case 'not_done':
      operation.intent = undefined
      operation.inherited = false
  }
}

/** Results join the history together, in the order of their calls, so it is always sendable. */
function finishCall(trace: Trace, call: Call, outcome: Outcome): void {
  call.outcome = outcome
  if (trace.calls.findLast((other) => !other.outcome)) return
  trace.messages.push({ role: 'tool', content: trace.calls.map(resultPart) })
  // Many providers would send a file inside a result as base64 text. All take one from the user.
  for (const { name, outcome } of trace.calls) {
    if (outcome?.ok && outcome.files) tell(trace, attachedText(name), outcome.files)
  }
  trace.calls = []
}

function resultPart({ toolCallId, name, outcome }: Call): LanguageModelV3ToolResultPart {
  const output = outcome?.ok
    ? { type: typeof outcome.value === 'string' ? 'text' : 'json', value: outcome.value }
    : { type: 'error-text', value: outcome?.doubtful ? doubtfulText(outcome.message) : outcome?.message }
  return { type: 'tool-result', toolCallId, toolName: name, output } as LanguageModelV3ToolResultPart
}

/** A copy must not pay a second time: the original may yet perform whatever has no receipt. */
export function inheritOperations(state: RunState): void {
  // A candidate has the id of the answer or the call that it comes from.
  for (const { ref } of state.candidates.values()) state.shared.add(ref.id)
  for (const { answer } of state.traces.values()) if (answer) state.shared.add(answer.id)
  for (const operation of state.operations.values()) {
    state.shared.add(operation.id)
    operation.inherited = true
    operation.approved = undefined
    // A rollout performs nothing, so it has nobody to wait for and nothing to doubt.
    if (state.snapshot.rollout) operation.pending = operation.intent = undefined
  }
}
