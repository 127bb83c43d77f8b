import { setTimeout as sleep } from 'node:timers/promises'
import type { Action } from '../application/actions.ts'
import type { EffectContext } from '../application/definition.ts'
import type { Abortable, Attempt } from '../core/attempt.ts'
import { doubtAbout, targetId } from '../core/doubts.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { unknownOutcome } from '../core/pending.ts'
import type { Outcome, RunRecord } from '../core/records.ts'
import type { Operation, RunState } from '../core/state.ts'
import type { Workspace } from '../workspace/workspace.ts'
import { timeLeft } from './clock.ts'
import { isRefusal, isServerDown, isUnanswered } from './errors.ts'
import { outcomeOf } from './results.ts'
import type { Session } from './session.ts'

/** How long a stop waits for an effect in flight to return, before its outcome counts as unknown. */
const STOP_GRACE = 1500
const IDEMPOTENT_TRIES = 3
const LOOKUP_INTERVAL = 1000

/** One operation on its way through `perform`. */
interface Task {
  session: Session
  operation: Operation
  action: Action
  input: unknown
  /** An earlier owner, or the run that this one copies, may have made an attempt. */
  begunBefore: boolean
}

export function approvalRequest(session: Session, { id }: Operation, { declaration }: Action): RunRecord {
  const expiresAt = declaration.approvalTimeout && session.now() + declaration.approvalTimeout
  return { type: 'pending.opened', operation: id, kind: 'approval', expiresAt }
}

/** An app's predicate is bounded like the rest of its code, so that it can't hold up a stop. */
export function isGated(session: Session, action: Action, input: unknown): boolean | Promise<boolean> {
  const { approval, timeout } = action.declaration
  if (approval !== 'sometimes') return approval === 'always'
  return session.use('An approval function', () => action.needsApproval(input), timeout)
}

/** Whether an operation may have landed already, in a way that doing it again would repeat. */
export function inDoubt(state: RunState, operation: Operation, { declaration }: Action): boolean {
  const { intent, inherited } = operation
  if (intent?.effect === 'write') return true
  return declaration.effect === 'write' && !!(intent || inherited || doubtAbout(state, operation))
}

/**
 * The one mechanism behind tools and adoption: record the intent, then act under the operation's id. The
 * caller records the receipt. There is no outcome when the state has moved on in some other way: the
 * operation waits for a person, its result was found, or the run is halting.
 */
export async function perform(
  session: Session,
  operation: Operation,
  action: Action,
  input: unknown,
  needsApproval: boolean,
): Promise<Outcome | undefined> {
  const task = { session, operation, action, input, begunBefore: !!(operation.intent || operation.inherited) }
  if (inDoubt(session.state, operation, action) && !(await neverHappened(task))) return undefined
  if (needsApproval) return void (await session.append(approvalRequest(session, operation, action)))

  for (let tries = 1; ; tries++) {
    const result = await (action.declaration.effect === 'read'
      ? run(task, action.declaration.timeout)
      : act(task))
    if (!result || result.kind === 'aborted') return undefined
    if (result.kind === 'returned') return outcomeOf(session, result.value)
    const outcome = await afterFailure(task, result, tries)
    if (outcome !== 'again') return outcome
  }
}

function run({ session, operation, action, input }: Task, timeout: number, grace?: number) {
  const work = (abortable: Abortable) =>
    action.inWorkspace
      ? action.inWorkspace(input, session.workspace as Workspace, abortable)
      : action.run(input, contextOf(session, operation, abortable))
  return session.attempt(work, timeout, grace)
}

/** Runs an effect once its intent is on disk. */
async function act(task: Task): Promise<Attempt<unknown> | undefined> {
  const { session, operation, action } = task
  const { effect, timeout } = action.declaration
  if (session.state.snapshot.rollout) throw new PawlError('internal_error', 'A rollout reached an effect.')

  const { id, name } = operation
  const { presence } = session.journal.store
  const leased = effect === 'write' ? await presence.lease?.() : undefined
  const [deadline, uptime] = [session.now() + timeout, session.uptime()]
  const owner = presence.self()
  const intent: RunRecord = { type: 'effect.started', operation: id, name, effect, deadline, uptime, owner }
  const target = effect === 'write' ? id : targetId(session.state, operation)
  if (target !== id) intent.repeats = target
  if (!(await session.write(() => (session.halt ? [] : [intent])))) return undefined
  // After a silence long enough for a takeover, only the fence can say whether the run is still ours.
  const lapsed = leased?.() === false
  const left = Math.min(deadline - session.now(), uptime + timeout - session.uptime())
  if (lapsed || session.signal.aborted || left <= 0) {
    // We know that it did not begin, and no later owner could.
    if (effect === 'write') await session.append({ type: 'effect.withdrawn', operation: id })
    if (lapsed || session.signal.aborted) return undefined
    throw new PawlError('timed_out', `The timeout of "${name}" passed before it could begin.`)
  }

  session.onFaultPoint?.('effect:before')
  const result = await run(task, left, STOP_GRACE)
  session.onFaultPoint?.('effect:after')
  return result
}

/** What follows an attempt that threw or timed out. */
async function afterFailure(
  task: Task,
  result: Attempt<unknown>,
  tries: number,
): Promise<Outcome | 'again' | undefined> {
  const { session, operation, action } = task
  const { effect, timeout } = action.declaration
  const threw = result.kind === 'threw'
  if (threw && isOutage(task, result.error)) throw result.error
  const message = threw ? session.redact(messageOf(result.error)) : `It timed out after ${timeout} ms.`
  const failed: Outcome & { ok: false } = { ok: false, message }
  if (threw && isServerDown(result.error)) failed.outage = true
  if (effect === 'read') return failed

  // An idempotent call that fails says nothing of an earlier attempt. An adoption never takes a new id.
  const retried = effect === 'idempotent' && 'toolCallId' in operation && (tries > 1 || task.begunBefore)
  if (threw && isRefusal(result.error) && !retried) {
    if (effect === 'write') await session.append({ type: 'effect.withdrawn', operation: operation.id })
    return failed
  }
  const unheard = !threw || isUnanswered(result.error)
  if (unheard && effect === 'idempotent' && tries < IDEMPOTENT_TRIES) return 'again'

  // An error invites the model to call again, so first ask whether it landed.
  if (action.lookup && !(await foundNothing(task))) return undefined
  if (unheard || retried) return void (await session.append(unknownOutcome(operation, message)))
  return action.lookup ? failed : { ...failed, doubtful: true }
}

function contextOf(
  { runId, binding, state }: Session,
  operation: Operation,
  abortable: Abortable,
): EffectContext {
  return {
    operationId: targetId(state, operation),
    runId,
    credentials: binding.app.services?.credentials ?? {},
    get signal() {
      return abortable.signal
    },
  }
}

/** Trouble that the model could not mend, and that a rollout must not be scored on. It stops the run. */
function isOutage({ session, action }: Task, error: unknown): boolean {
  if (action.inWorkspace) return PawlError.is(error) && error.code.startsWith('store_')
  return !!session.state.snapshot.rollout && isServerDown(error)
}

/** True only with proof. Otherwise it has recorded the result, or asked a person. */
async function neverHappened(task: Task): Promise<boolean> {
  const { session, operation, action } = task
  const { intent, inherited } = operation
  const ask = async (reason: string) => !(await session.append(unknownOutcome(operation, reason)))
  const earlier = doubtAbout(session.state, operation)
  const cause = earlier
    ? `The same call failed earlier, and may have taken effect first: ${earlier.message}`
    : inherited
      ? 'This run is a copy, and the original may have performed it.'
      : 'It was started, and no result was recorded.'
  if (!action.lookup) return ask(cause)

  // A command is a process of its own, and may outlive the one that started it.
  const dead =
    intent &&
    !inherited &&
    !action.declaration.command &&
    (await session.journal.store.presence.isDead(intent.owner))
  const due = session.uptime() + (intent ? timeLeft(session, intent) : 0)
  for (let announced = false; ; announced = true) {
    const left = due - session.uptime()
    if (!(await foundNothing(task))) return false
    if (!dead) return ask(`${cause} The lookup found nothing, but that attempt may still land.`)
    if (left < 0) return true

    // A slow request can land until its deadline, though the process that sent it is gone.
    const { trace, name } = operation
    if (!announced)
      session.emit?.({ type: 'effect.awaited', run: session.runId, trace, name, until: session.now() + left })
    await sleep(Math.min(left + 1, LOOKUP_INTERVAL), undefined, { signal: session.signal })
  }
}

/** Asks the target. If it has a result, or gives no clear answer, that is recorded. */
async function foundNothing({ session, operation, action, input }: Task): Promise<boolean> {
  const { id, name } = operation
  const result = await session.attempt(
    (abortable) => action.lookup?.(input, contextOf(session, operation, abortable)),
    action.declaration.timeout,
  )
  if (result.kind === 'aborted') return false
  if (result.kind === 'returned' && result.value === undefined) return true

  const unclear = (why: string) => unknownOutcome(operation, `It may have happened, and the lookup ${why}`)
  if (result.kind === 'threw')
    await session.append(unclear(`failed: ${session.redact(messageOf(result.error))}`))
  else if (result.kind !== 'returned') await session.append(unclear('timed out.'))
  else if (result.value === null || result.value === false) {
    await session.append(unclear(`gave ${result.value}, which is neither a result nor undefined.`))
  } else {
    const outcome = outcomeOf(session, result.value)
    const found = outcome.ok ? outcome.value : outcome.message
    await session.append({ type: 'effect.found', operation: id, name, result: found })
  }
  return false
}
