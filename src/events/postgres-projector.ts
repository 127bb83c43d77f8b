import type { RunEventProjector } from '../application/services.ts'
import type { RunEvent } from './run-event.ts'

/** The parts of a pg client and pool that the projector uses. */
interface PostgresClient {
  query(sql: string, values?: unknown[]): Promise<{ rows: { seq?: unknown }[]; command: string }>
  on(event: 'error', listener: () => void): unknown
  off(event: 'error', listener: () => void): unknown
  release(destroy?: boolean): void
}

interface PostgresPool<Client> extends Pick<PostgresClient, 'query'> {
  connect(): Promise<Client>
  /** pg's other form, without which TypeScript could not infer the client. */
  connect(callback: never): void
}

// Two sessions that create the same table at once collide, whatever IF NOT EXISTS suggests.
const CREATE = `DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext('pawl_cursors'));
  IF to_regclass('pawl_cursors') IS NULL THEN
    CREATE TABLE IF NOT EXISTS pawl_cursors (
      projector TEXT NOT NULL, run_key TEXT NOT NULL, seq BIGINT NOT NULL, PRIMARY KEY (projector, run_key)
    );
  END IF;
END $$`

const READ = 'SELECT seq FROM pawl_cursors WHERE projector = $1 AND run_key = $2'

// The row's lock makes a second deliverer wait, and then find that the cursor has moved.
const MOVE = `
  INSERT INTO pawl_cursors AS cursors VALUES ($1, $2, $3)
  ON CONFLICT (projector, run_key) DO UPDATE SET seq = $3 WHERE cursors.seq < $3 RETURNING seq`

// A worker that freezes here must not keep that lock from the one that takes its run.
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"

/**
 * A projector into your own PostgreSQL database. `update` gets the client whose transaction moves the cursor,
 * so what it writes there takes effect once for each event. Two views in one database need different names.
 */
export function postgresProjector<Client extends PostgresClient>(
  pool: PostgresPool<Client>,
  update: (event: RunEvent, client: Client) => unknown,
  { name = 'default' } = {},
): RunEventProjector {
  let created = false
  async function create(): Promise<void> {
    if (!created) await pool.query(CREATE)
    created = true
  }

  return {
    async cursor(runKey) {
      await create()
      const { rows } = await pool.query(READ, [name, runKey])
      return Number(rows[0]?.seq ?? 0)
    },

    async project(event) {
      await create()
      const client = await pool.connect()
      // A connection lost between two queries is reported as an event, which would end the process.
      const ignore = () => {}
      client.on('error', ignore)
      try {
        await client.query(BEGIN)
        const { rows } = await client.query(MOVE, [name, event.run_key, event.seq])
        if (rows.length) await update(event, client)
        const { command } = await client.query('COMMIT')
        if (command !== 'COMMIT')
          throw new Error('A query of the projector failed, so its transaction was rolled back.')
      } catch (error) {
        client.release(true)
        throw error
      }
      client.off('error', ignore)
      client.release()
    },
  }
}
