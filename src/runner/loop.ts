import { adopt } from '../candidates/adoption.ts'
import { reportAnswer } from '../candidates/reports.ts'
import { isRest, nextStep, type Rest, type Step } from '../core/next-step.ts'
import type { Trace } from '../core/state.ts'
import { requestRepair } from '../validation/repair.ts'
import { validateReport } from '../validation/validator.ts'
import { askModel } from './ask.ts'
import { brief } from './brief.ts'
import { performCalls } from './calls.ts'
import type { Session } from './session.ts'

/**
 * The one loop. It serves the root and every child, fresh or resumed: it asks the folded state for the
 * next step, takes it, and the step appends what came of it. It returns once the trace is at rest or the
 * run is halting, and never while work of its own is in flight.
 */
export function drive(session: Session, trace: Trace): Promise<void> {
  return session.observe({ kind: 'agent', trace }, async () => {
    while (!session.halt) {
      const step = nextStep(session.state, trace)
      if (isRest(step)) return
      try {
        await take(session, trace, step)
      } catch (error) {
        session.stopOn(error)
      }
    }
  })
}

function take(session: Session, trace: Trace, step: Exclude<Step, Rest>): Promise<unknown> {
  switch (step.kind) {
    case 'brief':
      return brief(session, trace)
    case 'ask':
      return askModel(session, trace)
    case 'call':
      return performCalls(session, trace, step.calls)
    case 'delegate':
      return Promise.all(step.children.map((child) => drive(session, child)))
    case 'report':
      return reportAnswer(session, trace, step.answer)
    case 'validate':
      return session.observe({ kind: 'validation', trace }, () => validateReport(session, trace, step.report))
    case 'repair':
      return requestRepair(session, trace)
    case 'adopt':
      return adopt(session, trace, step.candidate)
  }
}
