import { postgresProjector } from 'pawl-agent'
import { expect, onTestFinished, test } from 'vitest'
import { sql } from '../support/store.ts'
import { insertEvent, poolOn, VIEW } from './payer.mjs'
import { setUp } from './support.ts'

const event = (seq) => ({ run: 'a', run_key: 'a:1', seq, type: 'run.queued' })

async function view() {
  const { store } = await setUp()
  await sql(store, VIEW)
  const pool = poolOn(store)
  onTestFinished(() => pool.end())
  return {
    store,
    pool,
    seqs: async () => (await sql(store, 'SELECT seq FROM view ORDER BY position')).map((row) => row.seq),
  }
}

test('an event that several workers deliver at once is applied once', async () => {
  const { pool, seqs } = await view()
  const projectors = Array.from({ length: 4 }, () => postgresProjector(pool, insertEvent))
  for (const seq of [1, 2, 1]) await Promise.all(projectors.map((projector) => projector.project(event(seq))))
  expect(await seqs()).toEqual([1, 2])
  expect(await projectors[0].cursor('a:1')).toBe(2)
  expect(await postgresProjector(pool, insertEvent, { name: 'other' }).cursor('a:1')).toBe(0)
})

test.each([
  ['throws', () => Promise.reject(new Error('No.'))],
  ['hides a failed query', (client) => client.query('SELECT 1 / 0').catch(() => {})],
  [
    'loses its connection',
    (client) => client.query('SELECT pg_terminate_backend(pg_backend_pid())').catch(() => {}),
  ],
])('an update that %s moves neither the view nor the cursor', async (_, fail) => {
  const { pool, seqs } = await view()
  const failing = postgresProjector(pool, (event, client) =>
    insertEvent(event, client).then(() => fail(client)),
  )
  await expect(failing.project(event(1))).rejects.toThrow()
  expect([await failing.cursor('a:1'), await seqs()]).toEqual([0, []])
})
