import type { Connection, Pool, Submittable } from 'pg'
import type { Statement } from '../database.ts'

/** Turns each `?` into PostgreSQL's `$1`, `$2` and so on. None of our SQL has one inside a literal. */
export function numbered(sql: string): string {
  let count = 0
  return sql.replaceAll('?', () => `$${++count}`)
}

/** By connection, the name of each statement prepared on it. A pool discards a connection after any error. */
const prepared = new WeakMap<Connection, Map<string, string>>()

/**
 * Runs statements that return no rows as one transaction, in one round trip: the server commits all that
 * comes before a Sync message together. pg sends a Sync after each query, so this speaks the protocol itself.
 */
export async function runBatch(pool: Pool, statements: Statement[]): Promise<void> {
  const batch = {
    /** pg sets it, if it is absent. */
    callback: undefined as ((error?: Error) => void) | undefined,

    submit(connection: Connection) {
      const names = prepared.get(connection) ?? new Map<string, string>()
      prepared.set(connection, names)
      connection.stream.cork()
      for (const [sql, ...parameters] of statements) {
        if (!names.has(sql)) {
          const name = `batch${names.size}`
          names.set(sql, name)
          connection.parse({ name, text: numbered(sql), types: [] }, true)
        }
        const values = parameters.map((value) => (value === null ? null : String(value)))
        connection.bind({ statement: names.get(sql), values }, true)
        connection.execute(null, true)
      }
      connection.sync()
      connection.stream.uncork()
    },

    handleCommandComplete() {},
    handleError: (error: Error) => batch.callback?.(error),
    handleReadyForQuery: () => batch.callback?.(),
  }
  await pool.query(batch as Submittable)
}
