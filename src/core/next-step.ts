import { limitFailure } from './budget.ts'
import type { Failure } from './errors.ts'
import type { RuleResult, TaskReport } from './protocol.ts'
import { type Answer, type Call, candidateIn, type RunState, type Trace, traceIn } from './state.ts'

export type Step =
  | { kind: 'brief' }
  | { kind: 'ask' }
  | { kind: 'call'; calls: Call[] }
  | { kind: 'delegate'; children: Trace[] }
  | { kind: 'report'; answer: Answer }
  | { kind: 'validate'; report: TaskReport }
  | { kind: 'repair' }
  | { kind: 'adopt'; candidate: string }
  | Rest

/** A trace that can do nothing more by itself. */
export type Rest = { kind: 'wait' } | { kind: 'done'; report: TaskReport } | { kind: 'fail'; error: Failure }

export const isRest = (step: Step): step is Rest =>
  step.kind === 'wait' || step.kind === 'done' || step.kind === 'fail'

/** What a trace does next. It depends on the state alone, so a resumed run does as a fresh one would. */
export function nextStep(state: RunState, trace: Trace): Step {
  if (trace.failure) return { kind: 'fail', error: trace.failure }
  if (trace.calls.length) return stepInCalls(state, trace)
  if (trace.answer) return { kind: 'report', answer: trace.answer }
  if (trace.report) return stepAfterReport(state, trace, trace.report)
  if (trace.briefing === undefined && state.snapshot.services.includes('context')) return { kind: 'brief' }
  return { kind: 'ask' }
}

function stepInCalls(state: RunState, trace: Trace): Step {
  const calls = trace.calls.filter((call) => !call.outcome)
  const [first] = calls
  if (first?.pending) return { kind: 'wait' }
  if (!first?.children) return { kind: 'call', calls }

  const children = calls.flatMap((call) => call.children ?? []).map((id) => traceIn(state, id))
  const steps = children.map((child) => nextStep(state, child))
  const working = children.filter((_, index) => !isRest(steps[index] as Step))
  if (working.length) return { kind: 'delegate', children: working }
  return steps.some((step) => step.kind === 'wait') ? { kind: 'wait' } : { kind: 'call', calls }
}

function stepAfterReport(state: RunState, trace: Trace, report: TaskReport): Step {
  if (trace.passed === undefined) return { kind: 'validate', report }
  if (!trace.passed) {
    if (state.spent.repairs < state.limits.repairs) return { kind: 'repair' }
    const { message, hint } = limitFailure(state, 'repairs')
    const faults = faultsOf(state, report.selected).join('; ')
    return { kind: 'fail', error: { code: 'validation_failed', message: `${message} ${faults}`, hint } }
  }
  if (trace.parent || candidateIn(state, report.selected).state === 'adopted') return { kind: 'done', report }
  return trace.adoption?.pending ? { kind: 'wait' } : { kind: 'adopt', candidate: report.selected }
}

/** The rules that a candidate's latest validation held against it. */
export function brokenRules(state: RunState, candidate: string): RuleResult[] {
  const results = candidateIn(state, candidate).validations.at(-1)?.results ?? []
  return results.filter(({ verdict }) => verdict === 'fail' || verdict === 'error')
}

/** One line for each broken rule. */
export function faultsOf(state: RunState, candidate: string): string[] {
  return brokenRules(state, candidate).map(
    ({ rule_id, verdict, reason }) =>
      `Check "${rule_id}" ${verdict === 'fail' ? 'failed' : 'gave an error'}: ${reason}`,
  )
}
