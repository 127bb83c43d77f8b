import { join } from 'node:path'
import { inspect } from 'node:util'
import { ApplicationRuntime, defineApplication, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { openPostgres } from '../../src/store/postgres/database.ts'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore, sql } from '../support/store.ts'
import { effectsIn, payer } from './payer.mjs'
import { eventually, faultyLink, privateCluster, setUp } from './support.ts'

const appWith = (definition) =>
  defineApplication({
    id: 'one-tool',
    version: '1',
    model: scriptedModel([call('it'), 'Done.']),
    roles: { main: { instructions: 'Use it.', tools: ['it'] } },
    tools: { it: tool(definition) },
  })

test('many processes that start at once make one schema', async () => {
  const store = await newStore()
  await Promise.all(Array.from({ length: 12 }, () => openRuntime({ store })))
  expect(await sql(store, 'SELECT * FROM pawl_format')).toEqual([{ version: 1 }])
})

test('a newer format, and a schema that is not ours, are refused by name', async () => {
  const { store } = await setUp()
  await sql(store, 'UPDATE pawl_format SET version = 99')
  await expect(openRuntime({ store })).rejects.toMatchObject({ code: 'format_too_new' })
  await sql(store, 'DROP TABLE pawl_format')
  await expect(openRuntime({ store })).rejects.toMatchObject({ code: 'store_unreadable' })
})

test('no error shows the password', async () => {
  const { host } = new URL(process.env.PAWL_TEST_POSTGRES)
  const refusals = {
    [`postgres://nobody:hunter2@${host}/postgres`]: 'store_unavailable',
    [`postgresql://${host}/postgres?user=nobody&password=hunter2`]: 'store_unavailable',
    [`postgres://nobody:1/hunter2@${host}/postgres`]: 'invalid_argument',
    [`postgres://nobody:a#hunter2@${host}/postgres`]: 'invalid_argument',
    [`postgres:/nobody:hunter2@${host}/postgres`]: 'invalid_argument',
    [`postgres://nobody:hunter2@${host}/postgres?schema=a;b`]: 'invalid_argument',
    [`mysql://nobody:hunter2@${host}/postgres`]: 'invalid_argument',
  }
  for (const [store, code] of Object.entries(refusals)) {
    const error = await ApplicationRuntime.open({ store }).catch((error) => error)
    expect(error.code, store).toBe(code)
    expect(inspect(error, { depth: null })).not.toContain('hunter2')
  }
})

test("a tool that prints the store's URL does not put the password in the store", async () => {
  const { store, runtime } = await setUp()
  const { id } = await runtime.run(appWith({ effect: 'read', run: () => `PAWL_STORE=${store}` }), 'Go')
  const stored = JSON.stringify(await eventsOf(runtime, id))
  expect(stored).toContain('PAWL_STORE=')
  expect(stored).not.toContain(`:${new URL(store).password}@`)
})

test.each(['request', 'reply'])(
  'a commit whose %s is lost lands once, and its author knows',
  async (kind) => {
    const link = await faultyLink(await newStore())
    const { runtime, ledger } = await setUp(link.url)
    for (const at of ['run.created', 'effect.started', 'tool.finished', 'run.completed']) {
      const struck = link.fault(kind, `"type":"${at}"`)
      expect(await runtime.run(payer({ ledger }), 'Pay', { id: at })).toMatchObject({ status: 'completed' })
      await struck
      expect(effectsIn(ledger).filter((line) => line.startsWith(at))).toEqual([`${at} charge`, `${at} email`])
      expect(await eventsOf(runtime, at, 'effect.started')).toHaveLength(2)
    }
  },
)

test('commits sent at once are not mistaken for repeats of each other', async () => {
  const store = await newStore()
  const database = await openPostgres(store)
  const insert = (seq) => database.commit([["INSERT INTO logs VALUES ('log', ?, 0, '')", seq]], true)
  const verdicts = await Promise.all([1, 2, 2, 3].map(insert)).finally(() => database.close())
  expect(verdicts).toEqual([true, true, false, true])
  expect(await sql(store, 'SELECT seq FROM logs')).toHaveLength(3)
})

test('a decision whose acknowledgement is lost is not taken for that of someone else', async () => {
  const link = await faultyLink(await newStore())
  const { runtime } = await setUp(link.url)
  const { id, pending } = await runtime.run(appWith({ approval: true, run: () => 'done' }), 'Go')
  const struck = link.fault('reply', 'pending.resolved')
  expect(await runtime.approve(id, pending[0].id)).toMatchObject({ pending: [] })
  await struck
})

test('a run goes on through a crash of the server', async () => {
  const { url, control } = await privateCluster()
  const { runtime } = await setUp(url)
  let started
  async function run() {
    await control('crash')
    started = new Promise((resolve) => setTimeout(resolve, 500)).then(() => control('start'))
    return 'done'
  }
  expect(await runtime.run(appWith({ run }), 'Go')).toMatchObject({ status: 'completed' })
  await started
})

test('a commit that no standby has confirmed is not acknowledged, though it shows on the primary', async () => {
  const { url } = await privateCluster()
  const database = await openPostgres(url)
  onTestFinished(() => database.close())
  async function requireStandby(name) {
    await sql(url, `ALTER SYSTEM SET synchronous_standby_names = '${name}'`)
    await sql(url, 'SELECT pg_reload_conf()')
  }
  const waiting = () => sql(url, "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
  await requireStandby('absent')

  // The setting takes a moment to reach the server's processes, and until then commits go through.
  let acknowledged = 0
  const write = async () => {
    await database.commit([["INSERT INTO logs VALUES ('log', ?, 0, '')", acknowledged]], true)
    acknowledged++
  }
  let stuck
  const writing = (async () => {
    while (!stuck) await write()
  })()
  await eventually(waiting).toHaveLength(1)
  ;[stuck] = await waiting()
  const before = acknowledged
  await sql(url, 'SELECT pg_terminate_backend($1)', [stuck.pid])
  await eventually(async () => (await waiting()).filter(({ pid }) => pid !== stuck.pid)).toHaveLength(1)
  expect([acknowledged, (await sql(url, 'SELECT FROM logs')).length]).toEqual([before, before + 1])

  await requireStandby('')
  await writing
})

test('PGOPTIONS is passed on, as pg would', async () => {
  const store = await newStore()
  vi.stubEnv('PGOPTIONS', '-c work_mem=77kB')
  const database = await openPostgres(store).finally(vi.unstubAllEnvs)
  expect(await database.query('SHOW work_mem').finally(database.close)).toEqual([{ work_mem: '77kB' }])
})

test('nothing is built on a store that has lost acknowledged commits', async () => {
  const { store, runtime } = await setUp()
  const run = () =>
    sql(store, 'DELETE FROM entries WHERE seq > 3; UPDATE writers SET counted = 1, claimed = 1')
  await expect(runtime.run(appWith({ run }), 'Go')).rejects.toMatchObject({ code: 'store_rolled_back' })
  expect(await sql(store, 'SELECT max(seq)::int FROM entries')).toEqual([{ max: 3 }])
})

test('a value that runs share outlives each deletion but the last, however they cross', async () => {
  const { store, runtime } = await setUp()
  const other = await openRuntime({ store })
  const app = appWith({ effect: 'read', run: () => 'x'.repeat(5000) })
  await runtime.run(app, 'Go', { id: 'r0' })
  for (let n = 1; n <= 20; n++) {
    await Promise.all([runtime.run(app, 'Go', { id: `r${n}` }), other.delete(`r${n - 1}`)])
    expect((await other.show(`r${n}`)).status).toBe('completed')
  }
  await runtime.run(app, 'Go', { id: 'last' })
  await Promise.all([runtime.delete('last'), other.delete('r20')])
  expect(await sql(store, 'SELECT hash FROM blobs')).toEqual([])
})

test('a run exported from SQLite continues here', async () => {
  const paid = []
  const app = appWith({ effect: 'idempotent', approval: true, run: () => paid.push('once') })
  const sqlite = await openRuntime({ store: join(scratch(), 'pawl.db') })
  const { id, pending } = await sqlite.run(app, 'Pay \0 \ud800')
  const folder = join(scratch(), 'export')
  await sqlite.export(id, folder)

  const { runtime } = await setUp()
  await runtime.import(folder)
  const original = await eventsOf(sqlite, id)
  expect((await eventsOf(runtime, id)).slice(0, original.length)).toEqual(original)
  await runtime.approve(id, pending[0].id)
  expect(await runtime.resume(id, { app })).toMatchObject({ status: 'completed', output: 'Done.' })
  expect(paid).toEqual(['once'])
})
