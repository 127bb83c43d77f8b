import pg from 'pg'
import { PawlError } from '../../core/errors.ts'
import { checkFormat, FORMAT_VERSION, tables } from '../schema.ts'
import type { Address } from './address.ts'

const OLDEST_SERVER = 14

/** The statements at index n take a store from format version n to the next. */
const MIGRATIONS = [
  `${tables('BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY')}

  CREATE TABLE pawl_format (version INTEGER NOT NULL);
  INSERT INTO pawl_format VALUES (0);

  -- The processes that own runs, or died without a word. See presence.ts.
  CREATE TABLE owners (
    name    TEXT PRIMARY KEY,
    place   TEXT,
    pid     INTEGER NOT NULL,
    seen_at TIMESTAMPTZ NOT NULL
  );

  -- How many commits each process has made, by our count and by its own. See writer.ts.
  CREATE TABLE writers (
    name    TEXT PRIMARY KEY,
    counted BIGINT NOT NULL DEFAULT 0,
    claimed BIGINT NOT NULL DEFAULT 0,
    CONSTRAINT none_repeated CHECK (counted <= claimed),
    CONSTRAINT none_lost CHECK (counted >= claimed)
  );`,
]

/** A store that is up to date is only read, so a role that may not change tables can open it. */
export async function migrate(config: pg.ClientConfig, address: Address): Promise<void> {
  const client = new pg.Client(config).on('error', () => {})
  await client.connect()
  try {
    await checkServer(client, address)
    if ((await versionOf(client, address)) === FORMAT_VERSION) return

    // Whoever gets the lock first does the work, and the others then find it done.
    await client.query('BEGIN')
    await client.query("SELECT pg_advisory_xact_lock(hashtext('pawl'), hashtext($1))", [address.schema])
    const version = await versionOf(client, address)
    // CREATE SCHEMA IF NOT EXISTS wants the right to create one, even if it exists.
    const { rowCount } = await client.query('SELECT FROM pg_namespace WHERE nspname = $1', [address.schema])
    if (!rowCount) await client.query(`CREATE SCHEMA "${address.schema}"`)
    for (const migration of MIGRATIONS.slice(version)) await client.query(migration)
    await client.query(`UPDATE pawl_format SET version = ${FORMAT_VERSION}; COMMIT`)
  } finally {
    await client.end()
  }
}

async function checkServer(client: pg.Client, { label }: Address): Promise<void> {
  const { rows } = await client.query(`
    SELECT current_setting('server_version_num')::int / 10000 AS major, current_setting('server_encoding') AS encoding`)
  const [{ major, encoding }] = rows
  if (major >= OLDEST_SERVER && encoding === 'UTF8') return
  throw new PawlError(
    'store_unreadable',
    `A store needs PostgreSQL ${OLDEST_SERVER} or later, in UTF8. ${label} is version ${major}, in ${encoding}.`,
  )
}

async function versionOf(client: pg.Client, { label, schema }: Address): Promise<number> {
  const found = await client.query('SELECT tablename FROM pg_tables WHERE schemaname = $1', [schema])
  if (found.rowCount === 0) return 0
  if (!found.rows.some((row) => row.tablename === 'pawl_format')) {
    throw new PawlError(
      'store_unreadable',
      `The schema "${schema}" of ${label} has tables, but is not a Pawl store.`,
      {
        hint: 'Name another with ?schema=NAME.',
      },
    )
  }
  const [{ version }] = (await client.query(`SELECT version FROM "${schema}".pawl_format`)).rows
  checkFormat(version, `The store ${label}`)
  return version
}
