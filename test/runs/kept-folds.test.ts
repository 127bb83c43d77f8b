import { ApplicationRuntime } from 'pawl-agent'
import { expect, test, vi } from 'vitest'
import { REFUND, shop, simpleApp } from '../server/apps.ts'
import { eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'

test('a conversation reads each of its entries a bounded number of times', async () => {
  const runtime = await openRuntime()
  const read = vi.spyOn(ApplicationRuntime.hostOf(runtime).store, 'read')
  const { id } = await runtime.run(
    simpleApp(() => 'Yes.'),
    'Well?',
  )
  for (let turn = 0; turn < 30; turn++) expect((await runtime.send(id, 'And?')).status).toBe('completed')
  const entriesRead = read.mock.settledResults.flatMap(({ value }) => value).length
  expect(entriesRead).toBeLessThan((await eventsOf(runtime, id)).length)
})

test('many decisions at once do not race each other', async () => {
  const calls = Array.from({ length: 40 }, () => ({ name: 'pay', input: {} }))
  const runtime = await openRuntime()
  const app = simpleApp([{ calls }], { tools: { pay: { approval: true, run: () => 'Paid.' } } })
  const { id, pending } = await runtime.run(app, 'Pay all')
  const append = vi.spyOn(ApplicationRuntime.hostOf(runtime).store, 'append')
  await Promise.all(pending.map((item) => runtime.approve(id, item.id)))
  expect((await runtime.show(id)).pending).toEqual([])
  expect(append.mock.calls.length).toBeLessThan(2 * calls.length)
})

test('what a caller does to a result or a view never reaches the run', async () => {
  const { app, paid } = shop()
  const runtime = await openRuntime()
  const { id } = await runtime.run(app, 'Refund it')
  const [shown, again] = [await runtime.show(id), await runtime.resume(id)]
  shown.pending[0].input.cents = again.pending[0].input.cents = 1
  shown.traces[0].contract.objective = 'Something else'

  await runtime.approve(id, shown.pending[0].id)
  expect((await runtime.run(app, 'Refund it', { id })).status).toBe('completed')
  expect(paid).toEqual([REFUND])
  expect(shown.candidates).toEqual([])
})

test('a runtime that has just used a run sees whatever another then does to it', async () => {
  const { app } = shop()
  const options = { store: await newStore(), applications: [app] }
  const [here, there] = [await openRuntime(options), await openRuntime(options)]
  const { pending } = await here.run(app, 'Refund it', { id: 'one' })
  const [{ seq }] = await eventsOf(here, 'one', 'pending.opened')
  const changes = [
    () => there.deny('one', pending[0].id),
    () => there.resume('one'),
    () => there.rewind('one', { to: seq }),
    () => there.delete('one').then(() => there.run(app, 'Another task', { id: 'one' })),
  ]
  for (const change of changes) {
    const before = await here.show('one')
    await change()
    const after = await here.show('one')
    expect(after).not.toEqual(before)
    expect(after).toEqual(await (await openRuntime(options)).show('one'))
  }
})
