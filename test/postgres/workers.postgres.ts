import { setTimeout as sleep } from 'node:timers/promises'
import { defineApplication, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { readStatus, startWorker } from 'pawl-agent/worker'
import { expect, onTestFinished, test } from 'vitest'
import { addingApp, GOOD, overHttp, sums } from '../harness/world.ts'
import { call, eventsOf } from '../support/runtime.ts'
import { newStore, sql } from '../support/store.ts'
import { effectsIn, payer } from './payer.mjs'
import { eventually, localWorker, setUp, statusOf } from './support.ts'

const appWith = (definition, changes = {}) =>
  defineApplication({
    id: 'one-tool',
    version: '1',
    model: scriptedModel([call('it'), 'Done.']),
    roles: { main: { instructions: 'Use it.', tools: ['it'] } },
    tools: { it: tool(definition) },
    ...changes,
  })

const queueOf = (store) => `${new URL(store).searchParams.get('schema')}_queue`
const idle = (store) =>
  eventually(() =>
    sql(store, `SELECT id FROM runs WHERE due_at = 0 UNION SELECT id FROM ${queueOf(store)}.job`),
  ).toEqual([])

test('workers that start at once take the runs stored before there was a queue, each of them once', async () => {
  const { store, runtime, ledger } = await setUp()
  const app = payer({ ledger })
  const ids = Array.from({ length: 30 }, (_, n) => `r${n}`)
  await Promise.all(ids.map((id) => runtime.run(app, 'Pay', { id, detach: true })))
  const workers = await Promise.all([1, 2, 3].map(() => localWorker({ store, applications: [app] })))
  await idle(store)
  expect(await runtime.list({ status: 'completed' })).toHaveLength(30)
  expect(effectsIn(ledger).sort()).toEqual(ids.flatMap((id) => [`${id} charge`, `${id} email`]).sort())
  expect(workers.flatMap((worker) => worker.failures)).toEqual([])
})

test('a worker takes only runs of the exact version that it has', async () => {
  const { store, runtime, ledger } = await setUp()
  const [older, newer] = ['1', '2'].map((version) => payer({ ledger, version }))
  await runtime.run(older, 'Pay', { id: 'old', detach: true })
  await runtime.run(older, 'Pay', { id: 'moved', detach: true })
  await runtime.migrate('moved', { app: newer })
  await runtime.resume('moved', { detach: true })
  await localWorker({ store, applications: [newer] })
  await statusOf(runtime, 'moved').toBe('completed')
  expect(await eventsOf(runtime, 'old', 'run.claimed')).toEqual([])

  await localWorker({ store, applications: [older] })
  await eventually(async () => (await runtime.show('old')).output).toBe('Paid by version 1.')
})

test('a worker keeps to its concurrency', async () => {
  const { store, runtime } = await setUp()
  const seen = { now: 0, most: 0 }
  async function run() {
    seen.most = Math.max(seen.most, ++seen.now)
    await eventually(() => seen.most).toBeGreaterThan(2)
    await sleep(50)
    seen.now--
  }
  const app = appWith({ run })
  for (let n = 0; n < 9; n++) await runtime.run(app, 'Go', { detach: true })
  await localWorker({ store, applications: [app], concurrency: 3 })
  await idle(store)
  expect(seen.most).toBe(3)
})

test('a waiting run holds no worker, and goes on by itself once it is decided', async () => {
  const { store, runtime } = await setUp()
  const paid = []
  const model = scriptedModel([{ calls: [1, 2].map((n) => ({ name: 'it', input: { n } })) }, 'Done.'])
  const app = appWith({ approval: true, run: ({ n }) => paid.push(n) }, { model })
  await localWorker({ store, applications: [app], concurrency: 1 })
  for (const id of ['a', 'b']) await runtime.run(app, 'Go', { id, detach: true })
  await idle(store)
  expect(await runtime.list({ status: 'waiting' })).toHaveLength(2)

  const [first, second] = (await runtime.show('b')).pending
  await runtime.approve('b', second.id)
  await idle(store)
  expect(paid).toEqual([])
  await runtime.approve('b', first.id)
  await statusOf(runtime, 'b').toBe('completed')
  expect(paid).toEqual([1, 2])
})

test('an approval expires on time, though no worker asked for it', async () => {
  const { store, runtime } = await setUp()
  const app = appWith({ approval: true, approvalTimeout: 2000, run: () => 'done' })
  const { id } = await runtime.run(app, 'Go')
  await localWorker({ store, applications: [app] })
  await statusOf(runtime, id).toBe('completed')
  expect(await eventsOf(runtime, id, 'pending.resolved')).toMatchObject([{ decision: 'expired' }])
})

test('a stopped run stays stopped, and a follow-up turn is taken', async () => {
  const { store, runtime } = await setUp()
  const run = (_, { signal }) => sleep(60_000, undefined, { signal })
  const slow = appWith({ effect: 'read', run })
  const chat = appWith({ run }, { id: 'chat', model: scriptedModel(['One.', 'Two.']) })
  await localWorker({ store, applications: [slow, chat] })
  await runtime.run(slow, 'Go', { id: 'slow', detach: true })
  await statusOf(runtime, 'slow').toBe('running')
  await runtime.stop('slow')
  await runtime.run(chat, 'Count', { id: 'chat' })
  await runtime.send('chat', 'Go on', { detach: true })
  await idle(store)
  expect([(await runtime.show('slow')).status, (await runtime.show('chat')).output]).toEqual([
    'stopped',
    'Two.',
  ])
})

test('a sweep that fails is reported and made again', async () => {
  const { store, runtime, ledger } = await setUp()
  const app = payer({ ledger })
  const { failures } = await localWorker({ store, applications: [app] })
  await sql(store, `ALTER TABLE ${queueOf(store)}.job RENAME TO away`)
  const { id } = await runtime.run(app, 'Pay', { detach: true })
  await eventually(() => failures).toContainEqual(expect.objectContaining({ code: 'store_unavailable' }))
  await sql(store, `ALTER TABLE ${queueOf(store)}.away RENAME TO job`)
  await statusOf(runtime, id).toBe('completed')
})

test('a run that a worker cannot restore is reported, and left for one that can', async () => {
  const { store, runtime } = await setUp()
  const whole = appWith({ run: () => 'done' }, { services: { credentials: { bank: 'a-long-secret' } } })
  const lacking = await localWorker({ store, applications: [appWith({ run: () => 'done' })] })
  await runtime.run(whole, 'Go', { id: 'a', detach: true })
  await eventually(() => lacking.failures[0]?.message).toMatch(/^Run a: .*credentials\.bank is missing/s)
  await lacking.close()
  await localWorker({ store, applications: [whole] })
  await statusOf(runtime, 'a').toBe('completed')
})

test('health and metrics show the backlog, and a projector is tried until it has caught up', async () => {
  const { store, runtime, ledger } = await setUp()
  const view = { down: true, seq: 0 }
  function project({ seq }) {
    if (view.down) throw new Error('The view is down.')
    view.seq = seq
  }
  const app = appWith({ run: () => 'done' }, { services: { projector: { cursor: () => view.seq, project } } })
  const { url, name, close } = await localWorker({ store, applications: [app], port: 0 })
  await runtime.run(payer({ ledger }), 'Pay', { detach: true })
  const { id } = await runtime.run(app, 'Go', { detach: true })
  await statusOf(runtime, id).toBe('completed')
  const { length } = await eventsOf(runtime, id)

  const metrics = async () =>
    (await (await fetch(`${url}/metrics`)).text()).replaceAll(/,config=".*"/g, '').split('\n')
  expect((await fetch(`${url}/health`)).status).toBe(200)
  expect(await metrics()).toEqual(
    expect.arrayContaining([
      'pawl_runs_queued{app="payer"} 1',
      `pawl_projection_lag_events{app="one-tool"} ${length}`,
      'pawl_owners_alive 1',
    ]),
  )
  view.down = false
  await eventually(() => view.seq).toBe(length)
  await eventually(() => readStatus(store, { now: () => Date.now() + 3_600_000 })).toMatchObject({
    backlogs: [{ app: 'payer', queued: 1, queuedSeconds: expect.closeTo(3600, -3) }],
    owners: [{ name, alive: true }],
  })
  await close()
  expect((await readStatus(store)).owners).toEqual([])
})

test('eval and improve spread their rollouts over the workers', async () => {
  const store = await newStore()
  const { runtime } = await overHttp(undefined, { store })
  const workers = await Promise.all(
    [1, 2].map(() => localWorker({ store, applications: [addingApp()], concurrency: 4 })),
  )
  const options = { detach: true, concurrency: 32 }
  expect(await runtime.eval(addingApp(), sums(40), options)).toMatchObject({ tasks: 40, errors: 0 })
  const { revision } = await runtime.improve(addingApp(), sums(200, 1000), { ...options, edits: [GOOD] })
  expect(revision).toBeDefined()

  const owners = await sql(
    store,
    "SELECT DISTINCT body::json->>'owner' AS name FROM entries WHERE body LIKE '%run.claimed%'",
  )
  expect(new Set(owners)).toEqual(new Set(workers.map(({ name }) => ({ name }))))
  expect(await runtime.list()).toEqual([])
})

test('once the schemas exist, a worker needs no right to create any', async () => {
  const { store, runtime, ledger } = await setUp()
  const app = payer({ ledger })
  await (await localWorker({ store, applications: [app] })).close()
  const limited = new URL(store)
  const role = limited.searchParams.get('schema')
  await sql(store, `CREATE ROLE ${role} LOGIN PASSWORD '${role}' IN ROLE pg_read_all_data, pg_write_all_data`)
  onTestFinished(() => sql(store, `DROP ROLE ${role}`))
  Object.assign(limited, { username: role, password: role })

  const { failures } = await localWorker({ store: limited.href, applications: [app] })
  const { id } = await runtime.run(app, 'Pay', { detach: true })
  await statusOf(runtime, id).toBe('completed')
  expect(failures).toEqual([])
})

test('a worker refuses settings that cannot work', async () => {
  const settings = { store: await newStore(), applications: [payer({})] }
  const { url } = await localWorker({ ...settings, port: 0 })
  const port = Number(new URL(url).port)
  for (const wrong of [{ store: 'pawl.db' }, { applications: [] }, { concurrency: 0 }, { port }]) {
    await expect(startWorker({ ...settings, ...wrong })).rejects.toMatchObject({ code: 'invalid_argument' })
  }
})
