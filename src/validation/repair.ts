import { faultsOf } from '../core/next-step.ts'
import type { RunState, Trace } from '../core/state.ts'
import type { Session } from '../runner/session.ts'

/** Sends a failed report back with each rule and its reason, unless a sibling has just taken the last repair. */
export function requestRepair(session: Session, trace: Trace): Promise<unknown> {
  return session.write((state) =>
    state.spent.repairs < state.limits.repairs
      ? [{ type: 'repair.requested', trace: trace.id, feedback: feedbackFor(state, trace) }]
      : [],
  )
}

function feedbackFor(state: RunState, trace: Trace): string {
  const { selected = '', candidates = [] } = trace.report ?? {}
  const faults = (handle: string) => faultsOf(state, handle).map((fault) => `- ${fault}`)
  if (!trace.savedDraft) {
    const onFiles = !trace.parent && state.snapshot.declaration.workspace?.edits
    return [
      onFiles ? 'Your changes were not accepted.' : 'Your answer was not accepted.',
      ...faults(selected),
      onFiles
        ? 'Put that right in the workspace, and then answer again.'
        : 'Give the whole answer again, corrected.',
    ].join('\n')
  }
  const verdicts = candidates.flatMap(({ handle }) =>
    faults(handle).length ? [`${handle} failed:`, ...faults(handle)] : `${handle} passed.`,
  )
  return [
    `The report was not accepted, because you selected ${selected}.`,
    ...verdicts,
    `Repair it with fork_candidate from ${selected}, or select one that passed. Then call submit_task_report again.`,
  ].join('\n')
}
