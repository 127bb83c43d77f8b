import { existsSync } from 'node:fs'
import type { Binding } from '../application/bind.ts'
import type { Application } from '../application/definition.ts'
import { differences, verifySnapshot } from '../application/snapshot.ts'
import { type Failure, PawlError } from '../core/errors.ts'
import type { Journal } from '../store/journal.ts'
import type { RunNotes } from '../store/store.ts'
import { appChanged, appMissing } from './blocked.ts'
import type { Host } from './host.ts'
import { connectModels, type Equipment, findModels, type ModelOptions } from './models.ts'

export interface RestoreOptions extends ModelOptions {
  /** The app to go on with. By default, the registered one that the run was started with. */
  app?: Application
}

/** The app that a run means: the one given, the exact one, a changed one with its id, or that in its file. */
export async function findBinding(
  host: Host,
  { state, run }: Pick<Journal, 'state' | 'run'>,
  app?: Application,
) {
  const ref = state.snapshot.application
  if (app) return host.registry.register(app)
  const known = host.registry.resolve(ref) ?? host.registry.latest(ref.id)
  const { appFile = '' } = run.notes
  // A file that has moved is a missing app. One that is there and will not load is a mistake to show.
  if (known || !host.loadAppFiles || !existsSync(appFile)) return known
  return host.registry.register(await host.loadAppFiles(appFile))
}

/** The restore order: the snapshot's hash, the exact app, its hashes, its services, its models. It writes nothing. */
export async function restore(
  host: Host,
  journal: Journal,
  options: RestoreOptions,
): Promise<Equipment | { blocked: Failure }> {
  const { snapshot } = journal.state
  verifySnapshot(journal.state)
  const binding = await findBinding(host, journal, options.app)
  if (!binding) return { blocked: appMissing(journal) }
  refuseOtherApp(journal, binding)

  const found = findModels(host, binding, snapshot.models, options)
  const changes = [...differences(snapshot, binding), ...found.differences]
  if (changes.length) return { blocked: appChanged(journal, changes) }

  const baseUrl = options.baseUrl ?? journal.run.notes.baseUrl ?? host.baseUrl
  const refs = snapshot.models
  return { binding, refs, baseUrl, models: await connectModels(host, refs, found.sources, baseUrl) }
}

export function refuseOtherApp({ run, state }: Journal, binding: Binding): void {
  const { id } = state.snapshot.application
  if (binding.ref.id === id) return
  throw new PawlError('app_mismatch', `Run ${run.id} belongs to the app ${id}, not to ${binding.ref.id}.`)
}

/** What to remember so that the run can be restored from its id alone. */
export function notesOf({ binding, refs, baseUrl }: Omit<Equipment, 'models'>): RunNotes {
  const onEndpoint = Object.values(refs).some(({ via }) => via === 'endpoint')
  return {
    ...(binding.file && { appFile: binding.file }),
    ...(onEndpoint && { baseUrl }),
    blocked: undefined,
  }
}
