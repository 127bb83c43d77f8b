import type { RunEventProjector } from '../application/services.ts'
import { PawlError } from '../core/errors.ts'
import type { RunEvent } from './run-event.ts'

/** The part of a better-sqlite3 database that the projector uses. */
interface SqliteDatabase {
  exec(sql: string): unknown
  prepare(sql: string): { get(...parameters: unknown[]): unknown; run(...parameters: unknown[]): unknown }
  transaction(body: (event: RunEvent) => void): { immediate(event: RunEvent): void }
}

/**
 * A projector into your own better-sqlite3 database. `update` runs once for each event, in the transaction
 * that moves the cursor, so it must be synchronous. Two views in one database need different names.
 */
export function sqliteProjector(
  database: SqliteDatabase,
  update: (event: RunEvent) => void,
  { name = 'default' } = {},
): RunEventProjector {
  database.exec(`
    CREATE TABLE IF NOT EXISTS pawl_cursors (
      projector TEXT NOT NULL, run_key TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (projector, run_key)
    )`)
  const read = database.prepare('SELECT seq FROM pawl_cursors WHERE projector = ? AND run_key = ?')
  const move = database.prepare('INSERT OR REPLACE INTO pawl_cursors VALUES (?, ?, ?)')
  const cursor = (runKey: string) => Number((read.get(name, runKey) as { seq: number } | undefined)?.seq ?? 0)

  if (update.constructor.name === 'AsyncFunction') {
    throw new PawlError(
      'invalid_argument',
      'A SQLite projector must be synchronous, to stay in its transaction.',
    )
  }
  const transaction = database.transaction((event) => {
    if (event.seq <= cursor(event.run_key)) return
    update(event)
    move.run(name, event.run_key, event.seq)
  })
  return { cursor, project: (event) => transaction.immediate(event) }
}
