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
}

/** An index over the journal, so that a list needs no fold. It moves with the run's lifecycle. */
export interface RunSummary {
  status: RunStatus
  owner?: string
  app: string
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
  status?: RunStatus
  app?: string
  /** Only runs older than the one with this id. */
  before?: string
  limit?: number
}

/** Tells the living from the dead among those who own runs. */
export interface Presence {
  /** Our own name as an owner. Asking for it makes us present. */
  self(): string
  isAlive(owner: string): Promise<boolean>
}

export interface Store {
  readonly presence: Presence
  /** Resolves to undefined if the id is taken. */
  create(id: string, notes: RunNotes, commit: Commit & { summary: RunSummary }): Promise<StoredRun | undefined>
  find(id: string): Promise<StoredRun | undefined>
  /** Newest first. */
  list(query: RunQuery): Promise<StoredRun[]>
  /** All or nothing. Resolves to false if a seq is taken or the run is gone. */
  append(key: number, commit: Commit): Promise<boolean>
  read(key: number, after?: number, limit?: number): Promise<Entry[]>
  blob(hash: string): Promise<string | undefined>
  annotate(key: number, notes: RunNotes): Promise<void>
  /** Resolves to false if the run's owner is no longer the one in `run`. */
  delete(run: StoredRun): Promise<boolean>
  /** We stay present until `lingering` settles, as work of ours may still land. */
  close(lingering?: Promise<unknown>): Promise<void>
}
