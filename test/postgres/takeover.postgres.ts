import { expect, test } from 'vitest'
import { eventsOf } from '../support/runtime.ts'
import { sql } from '../support/store.ts'
import { effectsIn, payer } from './payer.mjs'
import { eventually, faultyLink, localWorker, setUp, spawnWorker, statusOf } from './support.ts'

const PAID_ONCE = ['bill charge', 'bill email']

/** A first worker in a process of its own. The second, in this one, starts when asked. */
async function twoWorkers(settings = {}) {
  const { store, runtime, ledger } = await setUp()
  const app = payer({ ledger, ...settings })
  const link = await faultyLink(store)
  const first = await spawnWorker({ store: link.url, ledger, ...settings })
  return {
    store,
    runtime,
    link,
    effects: () => effectsIn(ledger),
    first,
    /** Polls, and meanwhile keeps the first worker's lease from lapsing. */
    withinLease: (probe) =>
      eventually(async () => {
        await sql(store, "UPDATE owners SET seen_at = now() - interval '2 s' WHERE name = $1", [first.name])
        return probe()
      }),
    startSecond: () => localWorker({ store, applications: [app] }),
    order: () => runtime.run(app, 'Pay', { id: 'bill', detach: true }),
  }
}

test("a killed worker's run goes on elsewhere, with no one's help", async () => {
  const { runtime, first, startSecond, order, effects } = await twoWorkers()
  await Promise.all([first.moveToAnotherMachine(), first.freezeAt('effect:after')])
  await order()
  await first.frozen
  await Promise.all([first.kill(), startSecond()])
  await statusOf(runtime, 'bill').toBe('completed')
  expect(await eventsOf(runtime, 'bill', 'effect.found')).toHaveLength(1)
  expect(effects()).toEqual(PAID_ONCE)
})

test('a worker that hangs up loses an idle run before its lease lapses, and does nothing more in it', async () => {
  const { runtime, link, first, withinLease, startSecond, order, effects } = await twoWorkers()
  await Promise.all([first.moveToAnotherMachine(), first.freezeAt('model:before')])
  await order()
  await first.frozen
  link.cut()
  await startSecond()
  await withinLease(async () => (await runtime.show('bill')).status).toBe('completed')
  const events = await eventsOf(runtime, 'bill')

  link.mend()
  first.thaw()
  expect(await first.terminate()).toEqual([0, null])
  expect([await eventsOf(runtime, 'bill'), effects()]).toEqual([events, PAID_ONCE])
})

test('a worker that hangs up with a write in flight keeps the run, and finishes it when it is back', async () => {
  const { store, runtime, link, first, withinLease, startSecond, order, effects } = await twoWorkers()
  await first.freezeAt('effect:before')
  await order()
  await first.frozen
  link.cut()
  await startSecond()
  const queue = `${new URL(store).searchParams.get('schema')}_queue`
  await withinLease(() => sql(store, `SELECT FROM ${queue}.job WHERE attempts_started > 2`)).toHaveLength(1)

  link.mend()
  first.thaw()
  await statusOf(runtime, 'bill').toBe('completed')
  expect(await eventsOf(runtime, 'bill', 'pending.opened')).toEqual([])
  expect(effects()).toEqual(PAID_ONCE)
})

test('a write that never began is performed again once its worker is known to be dead', async () => {
  const { runtime, first, startSecond, order, effects } = await twoWorkers({ timeout: 5000 })
  await first.freezeAt('effect:before')
  await order()
  await first.frozen
  await Promise.all([first.kill(), startSecond()])
  await statusOf(runtime, 'bill').toBe('completed')
  expect(effects()).toEqual(PAID_ONCE)
})

test('a worker frozen on the brink of a write may still wake, so an empty lookup leads to a person', async () => {
  const { runtime, first, startSecond, order, effects } = await twoWorkers({ timeout: 5000 })
  await first.freezeAt('effect:before')
  await order()
  await first.frozen
  await startSecond()
  await statusOf(runtime, 'bill').toBe('waiting')
  const { pending } = await runtime.show('bill')
  expect([pending, effects()]).toMatchObject([[{ kind: 'outcome_unknown', name: 'charge' }], []])

  first.thaw()
  await first.terminate()
  expect(effects()).toEqual(['bill charge'])
  await runtime.settle('bill', pending[0].id, { done: true, result: 'done' })
  await statusOf(runtime, 'bill').toBe('completed')
  expect(effects()).toEqual(PAID_ONCE)
})

test('a worker that learns late that its intent was stored does not act on it', async () => {
  const { runtime, link, first, startSecond, order, effects } = await twoWorkers()
  let answer
  const stored = link.fault('delay', 'effect.started', new Promise((resolve) => (answer = resolve)))
  await order()
  await stored
  first.freeze()
  answer()
  await startSecond()
  await statusOf(runtime, 'bill').toBe('waiting')
  await runtime.settle('bill', (await runtime.show('bill')).pending[0].id, { done: false })
  await statusOf(runtime, 'bill').toBe('completed')

  first.thaw()
  expect(await first.terminate()).toEqual([0, null])
  expect(effects()).toEqual(PAID_ONCE)
})

test('a worker that falls silent halfway through sending a commit keeps no locks', async () => {
  const { runtime, link, first, startSecond, order, effects } = await twoWorkers()
  const stalled = link.fault('stall', 'model.replied')
  await order()
  await stalled
  first.freeze()
  await startSecond()
  await statusOf(runtime, 'bill').toBe('completed')
  expect(effects()).toEqual(PAID_ONCE)
})

test('a call that outlasts the lease is left to its worker', async () => {
  const { runtime, startSecond, order, effects } = await twoWorkers({ acting: 6000 })
  await order()
  await statusOf(runtime, 'bill').toBe('running')
  await startSecond()
  await eventually(effects).toEqual(PAID_ONCE)
  expect(await eventsOf(runtime, 'bill', 'run.claimed')).toHaveLength(1)
})

test('on SIGTERM a worker finishes the call in flight and hands the run back', async () => {
  const { runtime, first, startSecond, order, effects } = await twoWorkers({ acting: 2000 })
  await order()
  await eventually(() => eventsOf(runtime, 'bill', 'effect.started')).toHaveLength(1)
  expect(await first.terminate()).toEqual([0, null])
  expect((await eventsOf(runtime, 'bill')).slice(-2)).toMatchObject([
    { type: 'tool.finished' },
    { type: 'run.queued' },
  ])
  await startSecond()
  await statusOf(runtime, 'bill').toBe('completed')
  expect(effects()).toEqual(PAID_ONCE)
})

test('a run that keeps killing its workers is stopped', async () => {
  const { store, runtime, first, startSecond, order } = await twoWorkers()
  await first.freezeAt('model:before')
  await order()
  await first.frozen
  await first.kill()
  await sql(store, `UPDATE ${new URL(store).searchParams.get('schema')}_queue.job SET stalled_count = 9`)
  const { failures } = await startSecond()
  await eventually(() => failures).toMatchObject([{ code: 'run_kills_workers' }])
  expect((await eventsOf(runtime, 'bill')).at(-1).type).toBe('run.stopped')
})
