import { setTimeout as sleep } from 'node:timers/promises'
import { readStatus } from 'pawl-agent/worker'
import { expect, test } from 'vitest'
import { sql } from '../support/store.ts'
import { effectsIn, payer, VIEW } from './payer.mjs'
import { eventually, privateCluster, setUp, spawnWorker } from './support.ts'

const RUNS = 1000
const PATIENCE = 240_000

test('1,000 runs pay once each while workers die and freeze and the server crashes', {
  timeout: 600_000,
}, async () => {
  const { url: store, control } = await privateCluster()
  const { runtime, ledger } = await setUp(store)
  await sql(store, VIEW)
  const settings = { store, ledger, view: store, thinking: 50, acting: 10, timeout: 15_000 }
  const app = payer(settings)
  const ids = Array.from({ length: RUNS }, (_, n) => `bill-${n}`)
  const workers = await Promise.all([1, 2, 3].map(() => spawnWorker(settings)))
  await Promise.all(ids.map((id) => runtime.run(app, 'Pay', { id, detach: true })))

  const count = async (from, ...values) =>
    (await sql(store, `SELECT count(*)::int FROM ${from}`, values))[0].count
  const progress = (share) =>
    eventually(() => effectsIn(ledger).length, PATIENCE).toBeGreaterThan(share * 2 * RUNS)
  async function replace(index, end) {
    await end(workers[index])
    workers[index] = await spawnWorker(settings)
  }

  await progress(0.1)
  await replace(0, (worker) => worker.kill())
  await progress(0.2)
  const sleeper = workers[2]
  await sleeper.freezeAt('effect:before')
  await sleeper.frozen
  await progress(0.35)
  await replace(1, (worker) => worker.moveToAnotherMachine().then(worker.kill))
  await progress(0.5)
  await control('crash')
  expect(effectsIn(ledger).length).toBeLessThan(2 * RUNS)
  await sleep(2000)
  await control('start')
  await progress(0.7)
  await replace(0, (worker) => worker.kill())
  await eventually(() => count('runs WHERE owner = $1', sleeper.name), PATIENCE).toBe(0)
  sleeper.thaw()

  // The operator makes sure that the worker which was silent can do no more, and then asks the target.
  await replace(2, async (worker) => expect(await worker.terminate()).toEqual([0, null]))
  let settled = 0
  async function operate() {
    for (const { id } of await runtime.list({ status: 'waiting', limit: RUNS })) {
      for (const { id: pending, name } of (await runtime.show(id)).pending) {
        await runtime.settle(id, pending, {
          done: effectsIn(ledger).includes(`${id} ${name}`),
          result: 'done',
        })
        settled++
      }
    }
    return (await readStatus(store)).backlogs
  }
  await eventually(operate, PATIENCE).toEqual([])

  expect(await count("runs WHERE status = 'completed'")).toBe(RUNS)
  expect(effectsIn(ledger).sort()).toEqual(ids.flatMap((id) => [`${id} charge`, `${id} email`]).sort())
  const journals =
    "SELECT id AS run, seq::int, body::json->>'type' AS type FROM entries JOIN runs ON key = run ORDER BY id, seq"
  const events = await sql(store, journals)
  expect(await sql(store, 'SELECT run, seq, type FROM view ORDER BY run, position')).toEqual(events)

  const total = (type) => events.filter((event) => event.type === type).length
  const takeovers = total('run.claimed') - total('run.waiting') - total('run.queued') - RUNS
  expect(Math.min(takeovers, settled)).toBeGreaterThan(0)
  console.log({ events: events.length, takeovers, lookedUp: total('effect.found'), settled })
})
