import { outputOf } from '../candidates/adoption.ts'
import { readCandidate } from '../candidates/bodies.ts'
import { within } from '../core/attempt.ts'
import { limitFailure } from '../core/budget.ts'
import { nextStep } from '../core/next-step.ts'
import { expiredApprovals, unsettledEffects } from '../core/pending.ts'
import { ROOT } from '../core/protocol.ts'
import type { Halt, RunRecord } from '../core/records.ts'
import { candidateIn, traceIn } from '../core/state.ts'
import { drive } from './loop.ts'
import type { Session } from './session.ts'
import { furnish } from './workspace.ts'

const STOPPED: Halt = { type: 'run.stopped' }
/** A rollout that failed would be scored, and the time that an outage took is no fault of the agent's. */
const OUTAGE: Halt = {
  type: 'run.stopped',
  error: {
    code: 'model_unavailable',
    message: 'Time ran out while a request to the model was being retried.',
  },
}
const LONGEST_TIMER = 2 ** 31 - 1

const despiteHalt: Session['use'] = (service, work) =>
  within(5000, service, () => work(new AbortController()))

/** Takes a claimed run as far as it can go, and lets go of it. */
export async function own(session: Session): Promise<void> {
  const { state, journal } = session
  const root = traceIn(state, ROOT)
  // An owner that is writing nothing must still hear of a stop, a cancel or a decision.
  const unwatch = journal.store.watch(journal.run.key, (length) => {
    if (length === undefined || length > state.seq) journal.refresh().catch(session.stopOn)
  })
  const timer = setTimeout(
    () =>
      session.abort(
        session.retried.size ? OUTAGE : { type: 'run.failed', error: limitFailure(state, 'time') },
      ),
    Math.min(state.limits.time - state.spent.time, LONGEST_TIMER),
  )
  try {
    await furnish(session).catch(session.stopOn)
    for (let released = false; !released; ) {
      await journal.write(() => expiredApprovals(state, session.now()))
      await drive(session, root)
      const completed = await completion(session).catch(session.stopOn)
      released = await session.write(() => release(session, completed ?? undefined))
    }
  } finally {
    unwatch()
    clearTimeout(timer)
    await session.workspace?.close()
  }
}

/** Whatever halted the run: to call an adopted result a failure would invite someone to publish it again. */
async function completion(session: Session): Promise<Halt | undefined> {
  const step = nextStep(session.state, traceIn(session.state, ROOT))
  if (step.kind !== 'done') return undefined
  const candidate = candidateIn(session.state, step.report.selected)
  const reader = session.signal.aborted ? { ...session, use: despiteHalt } : session
  return { type: 'run.completed', output: outputOf(candidate, await readCandidate(reader, candidate.ref)) }
}

/** Empty if a decision has come in, and the run can move after all. */
function release({ state, halt }: Session, completed: Halt | undefined): RunRecord[] {
  if (state.life.status === 'cancelled') return [...unsettledEffects(state), { type: 'run.stopped' }]
  const ending = completed ?? (state.life.stopping && halt?.type === 'run.queued' ? STOPPED : halt)
  if (ending) return [...(ending.type === 'run.failed' ? unsettledEffects(state) : []), ending]
  const step = nextStep(state, traceIn(state, ROOT))
  if (step.kind === 'fail') return [{ type: 'run.failed', error: step.error }]
  return step.kind === 'wait' ? [{ type: 'run.waiting' }] : []
}
