import type { Application } from '../application/definition.ts'
import type { ApplicationRegistry } from '../application/registry.ts'
import { PawlError } from '../core/errors.ts'
import type { Entry } from '../core/records.ts'
import type { ResolveOptions } from '../models/resolve.ts'
import type { ModelSource } from '../models/types.ts'
import type { FaultPoint, Session } from '../runner/session.ts'
import { Journal } from '../store/journal.ts'
import type { Store, StoredRun } from '../store/store.ts'
import type { Background } from './background.ts'
import type { Claims } from './claims.ts'
import type { Lend } from './folds.ts'

export interface HostOptions {
  /** The model for new runs, in place of the app's own. A role that names its model keeps it. */
  model?: ModelSource | undefined
  /** An OpenAI-compatible server, to which the names of new runs' models are sent as typed. */
  baseUrl?: string | undefined
  /** Loads the file that a run was started from, when no app with its id is registered. Pass `loadApplication`. */
  loadAppFiles?(file: string): Promise<Application>
  retry?: ResolveOptions['retry']
  /** Where keys are read from. */
  env: Record<string, string | undefined>
  now(): number
  newId(): string
  /** Called at each named instant, so that a test can kill the process there. */
  onFaultPoint?(point: FaultPoint): void
}

/** What every verb of a runtime works with. */
export interface Host extends HostOptions {
  store: Store
  storeFile?: string
  registry: ApplicationRegistry
  claims: Claims
  lend: Lend
  background: Background
  /** Gives the listeners that Pawl's own layers have for the entries of a session. */
  observers(session: Session): Promise<((entry: Entry) => void)[]>
}

export async function findRun({ store }: Host, id: string): Promise<StoredRun> {
  const run = await store.find(String(id))
  if (!run) throw new PawlError('run_not_found', `There is no run "${id}" in this store.`)
  return run
}

/** Gives a copy of what `work` makes of a run's journal, which it must not hold on to. */
export async function withJournal<T>(host: Host, id: string, work: (journal: Journal) => T | Promise<T>) {
  return host.lend(await findRun(host, id), work)
}

export async function openJournal(host: Host, id: string): Promise<Journal> {
  return Journal.open(host.store, await findRun(host, id), host.now)
}

/** An id goes into commands, URLs and event keys as it is. */
export function checkId(id: string): string {
  if (typeof id === 'string' && /^\w[\w.:@+=-]{0,199}$/.test(id)) return id
  throw new PawlError(
    'invalid_argument',
    'An id is a letter, a digit or _, and then up to 199 of those or of . : @ + = -',
  )
}

export const newRunId = (host: Pick<Host, 'newId'>) => `run-${host.newId().replaceAll('-', '').slice(0, 12)}`

export const newNonce = (host: Host) => host.newId().slice(-12)

export function runExists(id: string): PawlError {
  return new PawlError('run_exists', `This store already has a run "${id}".`, { hint: 'Give another id.' })
}

export function runCancelled(id: string): PawlError {
  return new PawlError('run_cancelled', `Run ${id} was cancelled, and that is final.`, {
    hint: 'Fork it to go on from an earlier point.',
  })
}

/** Who is recorded as having decided. By default, the user of this process. */
export const whoIs = ({ env }: Host, by?: string) =>
  by ?? env.USER ?? env.USERNAME ?? `uid ${process.getuid?.()}`
