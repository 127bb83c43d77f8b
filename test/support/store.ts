import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { scratch } from './runtime.ts'

/**
 * The location of an empty store that goes when the test ends: a file, or a schema of its own in the
 * database that PAWL_TEST_POSTGRES names.
 */
export async function newStore() {
  const server = process.env.PAWL_TEST_POSTGRES
  if (!server) return join(scratch(), 'pawl.db')

  const schema = `test_${randomUUID().replaceAll('-', '')}`
  onTestFinished(() => sql(server, `DROP SCHEMA IF EXISTS ${schema}, ${schema}_queue CASCADE`))
  const url = new URL(server)
  url.searchParams.set('schema', schema)
  return url.href
}

/** Runs one query on a PostgreSQL store, behind Pawl's back, and gives its rows. */
export async function sql(store, text, values = undefined) {
  const { default: pg } = await import('pg')
  const schema = new URL(store).searchParams.get('schema') ?? 'pawl'
  const client = new pg.Client({ connectionString: store, options: `-c search_path=${schema}` })
  await client.on('error', () => {}).connect()
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end())
}
