import type { RunConfigSnapshot } from '../core/declaration.ts'
import type { Entry } from '../core/records.ts'
import type { Database, Statement } from './database.ts'
import type { Commit, RunNotes, RunSummary } from './store.ts'

// A run's row is an index over its journal, written in the same transaction. A commit that may leave work
// for a worker makes the run due there, so no crash can come between storing a run and asking for a worker.

const OPEN = new Set<RunSummary['status']>(['queued', 'running', 'waiting'])

/** Its parameter is whether the run is open. One that is not may still owe its projector some events. */
const DUE = 'CASE WHEN ? = 1 OR projected IS NOT NULL THEN 0 END'

const isOpen = ({ status }: RunSummary) => Number(OPEN.has(status))
const hasProjector = ({ services }: RunConfigSnapshot) => services.includes('projector')
const lastSnapshot = (entries: Entry[]) => entries.findLast((entry) => 'snapshot' in entry)?.snapshot

function changeIn(entries: Entry[]): [seq: number, at: number] {
  const { seq, at } = entries.at(-1) as Entry
  return [seq, Math.floor(at)]
}

export function insertRun(
  id: string,
  notes: RunNotes,
  { entries, summary }: Commit & { summary: RunSummary },
): Statement {
  const snapshot = lastSnapshot(entries)
  const projected = snapshot && hasProjector(snapshot) ? 0 : null
  return [
    `INSERT INTO runs (
       id, app, task, rollout, notes, status, owner, asking, summary, config, projected, changed, changed_at, due_at
     ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    id,
    summary.app,
    JSON.stringify(summary.task),
    Number(!!summary.rollout),
    JSON.stringify(notes),
    summary.status,
    summary.owner ?? null,
    Number(!!summary.asking),
    JSON.stringify(summary),
    snapshot?.application.configHash ?? '',
    projected,
    ...changeIn(entries),
    // A fork or an import does not start by itself.
    isOpen(summary) && entries.at(-1)?.type !== 'run.copied' ? 0 : null,
  ]
}

/** Nothing, for the commit of an ordinary step. */
export function updateRun(key: number, commit: Commit, witness: Database['witness']): Statement[] {
  const { entries, summary, flush } = commit
  if (!summary) {
    if (!entries.some((entry) => entry.type === 'pending.resolved'))
      return flush && witness ? [witness(key, changeIn(entries)[0])] : []
    return [
      ['UPDATE runs SET changed = ?, changed_at = ?, due_at = 0 WHERE key = ?', ...changeIn(entries), key],
    ]
  }
  const update: Statement = [
    `UPDATE runs SET status = ?, owner = ?, asking = ?, summary = ?, changed = ?, changed_at = ?, due_at = ${DUE}
     WHERE key = ?`,
    summary.status,
    summary.owner ?? null,
    Number(!!summary.asking),
    JSON.stringify(summary),
    ...changeIn(entries),
    isOpen(summary),
    key,
  ]
  const snapshot = lastSnapshot(entries)
  return snapshot ? [rebind(key, snapshot), update] : [update]
}

function rebind(key: number, snapshot: RunConfigSnapshot): Statement {
  const projected = hasProjector(snapshot) ? 'coalesce(projected, 0)' : 'NULL'
  return [
    `UPDATE runs SET config = ?, projected = ${projected} WHERE key = ?`,
    snapshot.application.configHash,
    key,
  ]
}

export function annotateRun(key: number, notes: RunNotes): Statement {
  return [
    'UPDATE runs SET notes = ?, projected = coalesce(?, projected) WHERE key = ?',
    JSON.stringify(notes),
    notes.projection?.cursor ?? null,
    key,
  ]
}
