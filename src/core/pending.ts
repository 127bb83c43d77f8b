import { choices, PawlError } from './errors.ts'
import type { Lifecycle } from './lifecycle.ts'
import type { Decision, RunRecord } from './records.ts'
import type { Operation, Pending, RunState } from './state.ts'

export type Waiting = Operation & { pending: Pending }

/** The operations that wait for a person. Once a run is cancelled, only unknown outcomes still matter. */
export function pendingIn(state: RunState): Waiting[] {
  const matters = (pending?: Pending) =>
    pending && (state.life.status !== 'cancelled' || pending.kind === 'outcome_unknown')
  return [...state.operations.values()].filter(
    (operation): operation is Waiting => !!matters(operation.pending),
  )
}

/** Whether anything may be pending once a run has come to `life`. An effect under way can leave an unknown outcome. */
export function mayAsk(state: RunState, life: Lifecycle): boolean {
  if (state.operations.size === 0) return false
  return pendingIn({ ...state, life }).length > 0 || unsettledEffects(state).length > 0
}

export function findPending(state: RunState, id: string): Waiting {
  const open = pendingIn(state)
  const operation = open.find(({ pending }) => pending.id === id)
  if (operation) return operation
  const valid = choices(open.map(({ pending }) => pending.id))
  throw new PawlError('not_pending', `"${id}" is not pending: it is already resolved, or never was. ${valid}`)
}

export function resolution({ id, name, pending }: Waiting, decision: Decision, by: string): RunRecord {
  return { type: 'pending.resolved', operation: id, name, pending: pending.id, by, ...decision }
}

export function unknownOutcome({ id }: Operation, reason: string): RunRecord {
  return { type: 'pending.opened', operation: id, kind: 'outcome_unknown', reason }
}

export const DENIED_TOO_LATE = 'It was not approved, but an earlier attempt may have landed.'

export const hasExpired = ({ pending }: Waiting, now: number) => now >= (pending.expiresAt ?? Infinity)

export function expiredApprovals(state: RunState, now: number): RunRecord[] {
  return pendingIn(state)
    .filter((operation) => hasExpired(operation, now))
    .map((operation) => resolution(operation, { decision: 'expired' }, 'pawl'))
}

/** A run that has ended may never be resumed, so nothing else would tell anyone of the effects that it cut short. */
export function unsettledEffects(state: RunState): RunRecord[] {
  return [...state.operations.values()]
    .filter(({ intent, pending, decided }) => intent && !pending && !decided?.ok)
    .map((operation) => unknownOutcome(operation, 'The run ended while this was under way.'))
}
