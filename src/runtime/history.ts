import { verifySnapshot } from '../application/snapshot.ts'
import { markAsCopy } from '../core/copy.ts'
import { errorOf, PawlError } from '../core/errors.ts'
import { fold } from '../core/fold.ts'
import { guardWritable } from '../core/guard.ts'
import type { Entry } from '../core/records.ts'
import { cutAt } from '../core/rewind.ts'
import type { RunState } from '../core/state.ts'
import { checkUrl } from '../models/providers.ts'
import { bodiesOf } from '../store/bodies.ts'
import { Journal } from '../store/journal.ts'
import type { StoredRun } from '../store/store.ts'
import { appMissing } from './blocked.ts'
import { busy } from './claims.ts'
import { snapshotFor } from './freeze.ts'
import {
  checkId,
  findRun,
  type Host,
  newNonce,
  newRunId,
  openJournal,
  runCancelled,
  runExists,
} from './host.ts'
import { chooseModels } from './models.ts'
import { settled } from './projection.ts'
import { findBinding, notesOf, type RestoreOptions, refuseOtherApp } from './restore.ts'
import type { RunResult } from './result.ts'

async function refuseUnlessIdle(host: Host, id: string, { life }: RunState): Promise<void> {
  await host.claims.refuseIfOwnedElsewhere(id, life.owner?.id)
  if (life.status === 'cancelled') throw runCancelled(id)
}

export async function rewind(host: Host, id: string, to: number): Promise<RunResult> {
  const journal = await openJournal(host, id)
  await journal.write(async (state) => {
    await refuseUnlessIdle(host, id, state)
    const kept = cutAt(await host.store.read(journal.run.key, 0, state.seq), to)
    return [{ type: 'run.rewound', to: kept.length, turn: fold(kept).turns.length - 1 }]
  })
  return settled(host, journal)
}

export async function fork(host: Host, from: string, at: number, id = newRunId(host)): Promise<RunResult> {
  const parent = await findRun(host, from)
  const kept = cutAt(await host.store.read(parent.key), at)
  const state = fold(kept)
  guardWritable(state)
  verifySnapshot(state)

  const { appFile, baseUrl } = parent.notes
  const entries: Entry[] = [
    // A nonce of its own gives the fork's events keys of their own, whatever id it takes.
    ...kept.map((entry) => (entry.type === 'run.created' ? { ...entry, nonce: newNonce(host) } : entry)),
    ...markAsCopy(state, { how: 'fork', from }, host.now()),
  ]
  const blobs = await bodiesOf(host.store, kept)
  const journal = await Journal.create(
    host.store,
    { id: checkId(id), entries, blobs, notes: { appFile, baseUrl } },
    host.now,
  )
  if (!journal) throw runExists(id)
  return settled(host, journal)
}

/** Binds a run to the app as it now is. The fold voids the verdicts and approvals that the change touches. */
export async function migrate(host: Host, id: string, options: RestoreOptions): Promise<RunResult> {
  const journal = await openJournal(host, id)
  let notes = {}
  await journal.write(async (state) => {
    await refuseUnlessIdle(host, id, state)
    verifySnapshot(state)
    const { snapshot } = state
    if (snapshot.rollout)
      throw new PawlError('migration_refused', 'A rollout is evidence about one app, and stays with it.')
    const binding =
      (!options.app && host.registry.latest(snapshot.application.id)) ||
      (await findBinding(host, journal, options.app))
    if (!binding) throw errorOf(appMissing(journal))
    refuseOtherApp(journal, binding)
    const lost = [...state.traces.values()].find(
      (trace) => !Object.hasOwn(binding.declaration.roles, trace.role),
    )
    if (lost)
      throw new PawlError(
        'migration_refused',
        `The run has a trace in the role "${lost.role}", which the app now lacks.`,
      )

    const baseUrl = options.baseUrl ?? journal.run.notes.baseUrl
    const kept = Object.values(snapshot.models).find(({ given }) => given)
    const models = chooseModels(binding, { model: options.model, baseUrl }, kept)
    if (baseUrl) checkUrl(baseUrl)

    notes = notesOf({ binding, refs: models, baseUrl })
    const frozen = await snapshotFor(host, binding, models)
    return frozen.snapshotHash === state.snapshotHash ? [] : [{ type: 'run.migrated', ...frozen }]
  })
  await journal.annotate(notes)
  return settled(host, journal, options.app)
}

/** The ids of the rollouts that hold a copy of a run's task or conversation. */
export const copiesLog = ({ key }: StoredRun) => `copies/${key}`

/** It reads no journal, so a damaged run can be deleted too. */
export async function remove(host: Host, id: string): Promise<void> {
  const run = await findRun(host, id)
  await host.claims.refuseIfOwnedElsewhere(id, run.owner)
  // They go first, as the list of them goes with the run.
  for (const name of await host.store.readLog<string>(copiesLog(run))) {
    const copy = await host.store.find(name)
    if (copy) await host.store.delete(copy)
  }
  if (!(await host.store.delete(run))) throw busy(id)
}
