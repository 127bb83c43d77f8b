import type { AgentApplication, RunConfigSnapshot } from './declaration.ts'
import { hashOf } from './hash.ts'
import { planFor } from './plan.ts'
import { candidateIn, type Operation, type RunState, traceIn } from './state.ts'

/** An approval was given for one tool, and a verdict by one plan. Neither carries over to another. */
export function voidWhatChanged(state: RunState, { declaration: after }: RunConfigSnapshot): void {
  const before = state.snapshot.declaration

  for (const operation of state.operations.values()) {
    const adopts = traceIn(state, operation.trace).adoption === operation
    const declared = (app: AgentApplication) =>
      hashOf(adopts ? [app.adopt, app.workspace] : app.tools[operation.name])
    if (declared(before) !== declared(after)) voidApproval(operation)
  }

  // It was learned of one model, and the run may now have another.
  for (const trace of state.traces.values()) trace.window = undefined

  for (const trace of state.traces.values()) {
    if (!trace.report || trace.review || planFor(before, trace).hash === planFor(after, trace).hash) continue
    // Once the result may be out in the world, no new rule can call it back.
    const { adoption } = trace
    if (adoption?.intent || adoption?.inherited || adoption?.decided?.ok) continue
    if (candidateIn(state, trace.report.selected).state === 'adopted') continue

    trace.passed = undefined
    for (const { handle } of trace.report.candidates) candidateIn(state, handle).state = 'proposed'
    if (adoption) state.operations.delete(adoption.id)
    trace.adoption = undefined
  }
}

function voidApproval(operation: Operation): void {
  operation.approved = undefined
  if (operation.pending?.kind === 'approval') operation.pending = undefined
}
