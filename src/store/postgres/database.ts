import pg from 'pg'
import type { Database, Statement } from '../database.ts'
import { addressOf } from './address.ts'
import { numbered } from './batch.ts'
import { migrate } from './migrate.ts'
import { persistence, storeError } from './outage.ts'
import { HEARTBEAT_TIMEOUT, newOwnerName, sharedPresence } from './presence.ts'
import { openReader } from './reader.ts'
import { openWriter } from './writer.ts'

const READERS = 4

export interface PostgresOptions {
  /** Outages of any length are waited out until this aborts, and none after. */
  persistUntil?: AbortSignal
}

export async function openPostgres(
  location: string,
  { persistUntil }: PostgresOptions = {},
): Promise<Database> {
  const address = addressOf(location)
  const { label, schema, secrets } = address
  const name = newOwnerName()
  // Every commit is flushed. A server can crash while we live on, and we would then append after a gap.
  const config = address.config(name, { search_path: schema, synchronous_commit: 'on' })
  await migrate(config, address).catch((error) => {
    throw storeError(label, error)
  })

  const types = new pg.TypeOverrides()
  types.setTypeParser(pg.types.builtins.INT8, Number)
  // A pool reports the loss of an idle connection as an event, and connects again when next used.
  const pool = (options: pg.PoolConfig) =>
    new pg.Pool({ ...config, ...options, types, allowExitOnIdle: true }).on('error', () => {})

  let closing: Promise<void> | undefined
  const persist = persistence(label, () => (closing ? false : persistUntil && !persistUntil.aborted))
  const readers = pool({ max: READERS, pipeline: true })
  const read = openReader(readers)
  const writer = openWriter(pool({ max: 1 }), persist)
  const presence = sharedPresence(name, pool({ max: 1, query_timeout: HEARTBEAT_TIMEOUT }), query, persist)
  const names = new Map<string, string>()

  async function query<Row>(...[sql, ...values]: Statement): Promise<Row[]> {
    // PostgreSQL refuses NUL in text, and so holds nothing that such a value could match.
    if (values.some((value) => typeof value === 'string' && value.includes('\0'))) return []
    if (!names.has(sql)) names.set(sql, `query${names.size}`)
    const request = { name: names.get(sql), text: numbered(sql), values }
    return persist(() => read(request)) as Promise<Row[]>
  }

  async function close(lingering?: Promise<unknown>): Promise<void> {
    await Promise.all([readers.end(), writer.close()])
    if (lingering) lingering.finally(presence.leave)
    else await presence.leave()
  }

  return {
    presence,
    secrets,
    takeTurns: ['DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext(current_schema)); END $$'],
    query,
    async commit(statements) {
      await presence.joined()
      return writer.commit(statements)
    },
    close: (lingering) => (closing ??= close(lingering)),
  }
}
