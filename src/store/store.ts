import type { Failure } from '../core/errors.ts'
import type { RunStatus } from '../core/lifecycle.ts'
import type { Entry } from '../core/records.ts'
import type { Usage } from '../core/state.ts'

/** What this store knows of a run beside its journal. An export carries none of it. */
export interface RunNotes {
  appFile?: string
  baseUrl?: string
  /** Why the last attempt to restore it was blocked. */
  blocked?: Failure
  projection?: { cursor: number; error?: string }
  /** The run's first span, under which later owners put theirs. */
  span?: { traceId: string; spanId: string; traceFlags: number }
}

/** An index over the journal, so that a list needs no fold. It moves with the run's lifecycle. */
export interface RunSummary {
  status: RunStatus
  owner?: string
  app: string
  /** A rollout is a trial that performs no effect. Lists leave them out unless asked. */
  rollout?: boolean
  /** It may have an item that waits for a person. Without this, only a running run can. */
  asking?: boolean
  task: string
  usage: Usage
  updatedAt: number
}

export interface StoredRun extends RunSummary {
  /** The store's own key. Unlike an id, it is never used again after a deletion. */
  key: number
  id: string
  notes: RunNotes
}

export interface Commit {
  entries: Entry[]
  /** Texts to keep with the run, by `hashOf`. */
  blobs?: Map<string, string>
  summary?: RunSummary
  /** Whether the commit must reach the disk, and not just survive the process. */
  flush: boolean
}

export interface RunQuery {
  statuses?: RunStatus[]
  app?: string
  rollout?: boolean
  asking?: true
  /** Text that the id, the app's id or the start of the task holds, in any case. */
  search?: string
  /** Only runs older than the one with this id. */
  before?: string | undefined
  limit: number
}

/** Tells the living from the dead among those who own runs. */
export interface Presence {
  /** Our own name as an owner. Asking for it makes us present. */
  self(): string
  isSelf(owner: string): boolean
  /** If not, its runs may be taken over. */
  isAlive(owner: string): Promise<boolean>
  /** Only where there is a lease. It is not alive, or it has hung up and its lease has yet to lapse. */
  isAway?(owner: string): Promise<boolean>
  /** Proof that it will never act again. An owner that has only gone silent may yet wake. */
  isDead(owner: string): Promise<boolean>
  /**
   * Only where a living owner can be taken for dead. Gives a test that holds for as long as nobody can
   * have done so to us since this call.
   */
  lease?(): Promise<() => boolean>
}

export interface Store {
  readonly presence: Presence
  /** The store's own credentials, which must stay out of it. */
  readonly secrets: readonly string[]
  /** Resolves to undefined if the id is taken. */
  create(
    id: string,
    notes: RunNotes,
    commit: Commit & { summary: RunSummary },
  ): Promise<StoredRun | undefined>
  find(id: string): Promise<StoredRun | undefined>
  /** Newest first. */
  list(query: RunQuery): Promise<StoredRun[]>
  /** All or nothing. Resolves to false if a seq is taken or the run is gone. */
  append(key: number, commit: Commit): Promise<boolean>
  read(key: number, after?: number, limit?: number): Promise<Entry[]>
  /** The seq of a run's last entry. */
  length(key: number): Promise<number>
  /** Tells `listener` the length of a run that we own, a few times a second. It gets none if that is in doubt. */
  watch(key: number, listener: (length?: number) => void): () => void
  blob(hash: string): Promise<string | undefined>
  annotate(key: number, notes: RunNotes): Promise<void>
  /** Resolves to false if the run's owner is no longer the one in `run`. */
  delete(run: StoredRun): Promise<boolean>
  readLog<T>(name: string, after?: number): Promise<T[]>
  /** The seq of a log's last record. */
  logLength(name: string): Promise<number>
  /**
   * Makes `record` the log's record number `seq`, counting from 1. One that quotes a run names its key, and is
   * deleted with it. Resolves to false if that seq is taken or that run is gone.
   */
  appendLog(name: string, seq: number, record: unknown, run?: number): Promise<boolean>
  /** We stay present until `lingering` settles, as work of ours may still land. */
  close(lingering?: Promise<unknown>): Promise<void>
}
