import { PawlError } from './errors.ts'
import { candidateIn, type RunState, type Trace } from './state.ts'

/** The candidates that a trace may report: those that it drafted under its present contract. */
export function openDrafts(state: RunState, trace: Trace): string[] {
  return trace.candidates.filter((handle) => {
    const { ref, state: lifecycle } = candidateIn(state, handle)
    return ref.contractHash === trace.contractHash && lifecycle !== 'adopted' && lifecycle !== 'discarded'
  })
}

/** Once a trace has saved drafts, its plain text is a remark about them, and must not be taken for its result. */
export function guardDraftsReported(state: RunState, trace: Trace): void {
  const drafts = trace.savedDraft ? openDrafts(state, trace) : []
  if (drafts.length === 0) return
  const message = `You have saved ${drafts.join(', ')}, so plain text is not your result.`
  throw new PawlError('drafts_unreported', message, {
    hint: `Call submit_task_report with {"selected": "${drafts.at(-1)}"}, or save a better draft first.`,
  })
}
