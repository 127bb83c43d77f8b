import type { Binding } from '../application/bind.ts'
import type { Application } from '../application/definition.ts'
import { verifySnapshot } from '../application/snapshot.ts'
import type { RunConfigSnapshot, RunLimits } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { hasEnded } from '../core/lifecycle.ts'
import { nextStep } from '../core/next-step.ts'
import { expiredApprovals, unsettledEffects } from '../core/pending.ts'
import { PROTOCOL_REVISION, ROOT, type TaskContract } from '../core/protocol.ts'
import { type RunRecord, stamp } from '../core/records.ts'
import { type RunState, traceIn } from '../core/state.ts'
import { Journal } from '../store/journal.ts'
import { contractOf, limitsOf, type Task } from './contract.ts'
import { execute, type WatchOptions } from './execute.ts'
import { snapshotFor } from './freeze.ts'
import { checkId, type Host, newNonce, runCancelled, runExists, withJournal } from './host.ts'
import { equip, type ModelOptions } from './models.ts'
import { reconcile } from './projection.ts'
import { redactorFor } from './redaction.ts'
import { findBinding, notesOf, type RestoreOptions, refuseOtherApp, restore } from './restore.ts'
import { type RunResult, resultOf } from './result.ts'

interface Limited {
  /** Limits for this run alone. They are journaled, and outside the config hash. */
  limits?: Partial<RunLimits>
}

export interface RunOptions extends ModelOptions, WatchOptions, Limited {
  /** The same id again resumes that run, or gives its stored result. */
  id?: string | undefined
  /** Store the run as `queued`, and leave it to whoever resumes it. */
  detach?: boolean
}

export interface ResumeOptions extends RestoreOptions, WatchOptions, Limited {
  /** Mark the run `queued`, and leave it to a worker. */
  detach?: boolean
  /** For workers and servers: leave a run alone if it has been stopped. */
  unattended?: boolean
}

export interface SendOptions extends ResumeOptions {
  /** The same id again resumes that turn, or gives its stored result. */
  id?: string | undefined
}

interface Trial {
  /** Makes the run a rollout, under a harness that is on trial. */
  trial?: Pick<RunConfigSnapshot, 'harness' | 'rollout'>
}

export async function run(
  host: Host,
  id: string,
  app: Application,
  task: Task,
  options: RunOptions & Trial,
  stopped: AbortSignal,
): Promise<RunResult> {
  const binding = await host.registry.register(app)
  const contract = contractOf(task, redactorFor(host, binding))
  const created =
    !(await host.store.find(checkId(id))) && (await create(host, id, binding, contract, options))
  if (created) {
    const { journal, equipment, entries } = created
    if (!options.detach) await execute(host, journal, equipment, entries, options, stopped)
    return resultOf(id, journal.state)
  }

  return withJournal(host, id, (journal) => {
    refuseOtherApp(journal, binding)
    if (!options.trial !== !journal.state.snapshot.rollout) throw runExists(id)
    refuseOtherTask(`Run ${id}`, journal.state.turns[0]?.contract, contract)
    return proceed(host, journal, { ...options, app }, stopped)
  })
}

/** Gives nothing if another process has just taken the id. */
async function create(
  host: Host,
  id: string,
  binding: Binding,
  contract: TaskContract,
  options: RunOptions & Trial,
) {
  const equipment = await equip(host, binding, options)
  const records: RunRecord[] = [
    {
      type: 'run.created',
      nonce: newNonce(host),
      protocol: PROTOCOL_REVISION,
      ...(await snapshotFor(host, binding, equipment.refs, options.trial)),
    },
    { type: 'turn.started', turn: 0, contract },
    ...limiting(options),
    ...(options.detach ? [] : [claim(host)]),
  ]
  const entries = stamp(records, 0, host.now())
  const journal = await Journal.create(host.store, { id, entries, notes: notesOf(equipment) }, host.now)
  return journal && { journal, equipment, entries }
}

export function resume(host: Host, id: string, options: ResumeOptions, stopped: AbortSignal) {
  return withJournal(host, id, (journal) => proceed(host, journal, options, stopped))
}

export function send(host: Host, id: string, task: Task, options: SendOptions, stopped: AbortSignal) {
  return withJournal(host, id, (journal) => followUp(host, journal, task, options, stopped))
}

async function followUp(
  host: Host,
  journal: Journal,
  task: Task,
  options: SendOptions,
  stopped: AbortSignal,
) {
  const { id } = journal.run
  const turnId = options.id === undefined ? undefined : checkId(options.id)
  const contract = contractOf(task, redactorFor(host, await findBinding(host, journal, options.app)))
  const sent = (state: RunState) => state.turns.find((turn) => turnId && turn.id === turnId)

  const { ended, contract: earlier = contract } = sent(journal.state) ?? {}
  refuseOtherTask(`Turn ${turnId}`, earlier, contract)
  if (ended) return resultOf(id, journal.state, ended)

  return proceed(host, journal, options, stopped, (state) => {
    const turn = sent(state)
    if (turn) refuseOtherTask(`Turn ${turnId}`, turn.contract, contract)
    else refuseFollowUp(id, state)
    return turn ? [] : [{ type: 'turn.started', turn: state.turns.length, id: turnId, contract }]
  })
}

/** Claims a stored run and drives it, if there is anything to do and nobody else is doing it. */
async function proceed(
  host: Host,
  journal: Journal,
  options: ResumeOptions,
  stopped: AbortSignal,
  newTurn: (state: RunState) => RunRecord[] = () => [],
): Promise<RunResult> {
  const { id } = journal.run
  const limits = limiting(options)
  let restored: Awaited<ReturnType<typeof restore>> | undefined
  const entries = await journal.write(async (state) => {
    restored = undefined
    verifySnapshot(state)
    const turn = newTurn(state)
    const retrying = state.life.status === 'failed' && limits.length > 0
    const owner = state.life.owner?.id
    const owned = () =>
      options.detach ? host.claims.isOwned(id, owner) : host.claims.isOwnedElsewhere(owner)
    // Its owner may have died before it could tell of the effects that the cancel cut short.
    if (state.life.status === 'cancelled') return (await owned()) ? [] : unsettledEffects(state)
    if (turn.length === 0 && hasEnded(state.life) && !retrying) return []
    if (options.unattended && (state.life.status === 'stopped' || state.life.stopping)) return []
    if ((await owned()) && !(await host.claims.isLeftIdle(state))) return []

    restored = await restore(host, journal, options)
    if ('blocked' in restored || (limits.length === 0 && stillWaiting(state, host.now()))) return []
    const changes = [...turn, ...limits]
    if (!options.detach) return [...changes, claim(host)]
    return changes.length || state.life.status !== 'queued' ? [...changes, { type: 'run.queued' }] : []
  })

  if (restored && 'blocked' in restored) {
    const error = restored.blocked
    if (error.code === 'app_changed' && !hasEnded(journal.state.life))
      await journal.annotate({ blocked: error })
    return resultOf(id, journal.state, { status: 'blocked', error })
  }
  if (restored) await journal.annotate(notesOf(restored))
  if (restored && entries.length && !options.detach)
    await execute(host, journal, restored, entries, options, stopped)
  else if (!journal.state.life.owner) await reconcile(host, journal, options.app)
  return resultOf(id, journal.state)
}

const claim = (host: Host): RunRecord => ({ type: 'run.claimed', owner: host.store.presence.self() })

function limiting(options: Limited): RunRecord[] {
  const limits = limitsOf(options.limits)
  return limits ? [{ type: 'run.limited', limits }] : []
}

function stillWaiting(state: RunState, now: number): boolean {
  const waiting = state.life.status === 'waiting' && nextStep(state, traceIn(state, ROOT)).kind === 'wait'
  return waiting && expiredApprovals(state, now).length === 0
}

function refuseOtherTask(what: string, stored: TaskContract | undefined, given: TaskContract): void {
  if (hashOf(stored) === hashOf(given)) return
  throw new PawlError('task_mismatch', `${what} already exists, with another task.`, {
    hint: 'Give a new id.',
  })
}

function refuseFollowUp(id: string, state: RunState): void {
  const { status } = state.life
  if (status === 'cancelled') throw runCancelled(id)
  const adopted = [...state.candidates.values()].some((candidate) => candidate.adoption)
  if (adopted && !state.snapshot.declaration.adoptEachTurn) {
    throw new PawlError('already_adopted', `Run ${id} has adopted its result.`, {
      hint: 'Start a new run, or set adoptEachTurn in the app.',
    })
  }
  const root = traceIn(state, ROOT)
  if (hasEnded(state.life) && root.calls.length === 0 && !root.adoption?.intent) return
  throw new PawlError('turn_unfinished', `Run ${id} is ${status}, in the middle of a turn.`, {
    hint: 'Let that turn end first: resume the run, or wait for it.',
  })
}
