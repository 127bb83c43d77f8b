import type { RunStatus } from '../core/lifecycle.ts'
import type { Database } from '../store/database.ts'
import { groupCommits } from '../store/group-commit.ts'
import { AT_WORK } from '../store/postgres/presence.ts'

// The store marks a run as due (store/run-row.ts), and the mark stays until a worker has seen to it. The
// queue is fed from these marks, so it holds nothing that could be lost.

export interface DueRun {
  key: number
  id: string
  config: string
  status: RunStatus
  owner: string | null
  changed: number
  /** Whether its projector has events still to see. */
  lagging: boolean
}

export const jobIdOf = (key: number) => `run-${key}`

export type DueRuns = ReturnType<typeof dueRuns>

export function dueRuns(database: Database, queueSchema: string) {
  const commit = groupCommits(database)
  const unqueued = `
    SELECT key FROM runs WHERE config = ? AND due_at <= ?
    AND (owner IS NULL OR owner NOT IN (${AT_WORK}))
    AND NOT EXISTS (SELECT FROM ${queueSchema}.job WHERE queue = ? AND job.id = 'run-' || key)
    ORDER BY due_at, key LIMIT ?`
  const held = `queue = ? AND state = 'active' AND processed_by`
  const holders = `SELECT DISTINCT processed_by AS name FROM ${queueSchema}.job WHERE ${held} NOT IN (${AT_WORK})`
  // What BullMQ does with a stalled job. It has no call to do so before the job's lock has lapsed.
  const release = `
    UPDATE ${queueSchema}.job
    SET state = 'waiting', lock_token = NULL, locked_until_ms = NULL, stalled_count = stalled_count + 1
    WHERE ${held} = ? RETURNING pg_notify('bullmq_jobs', queue)`

  return {
    /** Puts the jobs of workers that are away back in the queue, at their old places in it. */
    async releaseAbandoned(queue: string): Promise<void> {
      for (const { name } of await database.query<{ name: string }>(holders, queue)) {
        if (await database.presence.isAway?.(name)) await database.query(release, queue, name)
      }
    },

    /** The oldest due runs of one app that have neither a job nor an owner at work. */
    async unqueued(config: string, queue: string, now: number, limit: number): Promise<number[]> {
      const rows = await database.query<{ key: number }>(unqueued, config, Math.floor(now), queue, limit)
      return rows.map((row) => row.key)
    },

    async find(key: number): Promise<DueRun | undefined> {
      const sql = `
        SELECT key, id, config, status, owner, changed, coalesce(projected < changed, false) AS lagging
        FROM runs WHERE key = ? AND due_at IS NOT NULL`
      return (await database.query<DueRun>(sql, key))[0]
    },

    /** Takes the mark away, or moves it to `until`, unless the run has changed since it was read. */
    async rest({ key, changed }: DueRun, until?: number): Promise<void> {
      const sql = 'UPDATE runs SET due_at = ? WHERE key = ? AND changed = ?'
      await commit([[sql, until === undefined ? null : Math.ceil(until), key, changed]], false)
    },
  }
}
