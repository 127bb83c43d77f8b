import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, calls, clock, resultsSeen } from './support.ts'

const pay = (amount) => ['pay', { amount }]

/** A run that has gone as far as it can with a tool that needs approval. */
async function gated(script = [calls(pay(5)), 'Done.'], options = {}) {
  const [store, time] = [await newStore(), clock()]
  const paid = []
  const run = ({ amount }) => paid.push(amount) && `paid ${amount}`
  const app = appOf(script, {
    pay: { input: z.object({ amount: z.number() }), approval: true, run, ...options },
  })
  const open = () => openRuntime({ store, applications: [app], now: time.now, env: { USER: 'operator' } })
  const runtime = await open()
  const { id, pending } = await runtime.run(app, 'Go')
  return { app, runtime, open, time, paid, id, pending, item: pending[0]?.id }
}

test('a call waits with its exact arguments, and runs once approved, in a new runtime', async () => {
  const { runtime, open, paid, id, pending, item } = await gated()
  expect(pending).toMatchObject([{ kind: 'approval', name: 'pay', input: { amount: 5 } }])
  expect(await runtime.resume(id)).toMatchObject({ status: 'waiting', pending })
  await runtime.close()

  const later = await open()
  await later.approve(id, item)
  expect(paid).toEqual([])
  expect((await later.resume(id)).status).toBe('completed')
  expect(paid).toEqual([5])
})

test('an edit replaces the arguments, the model is told, and a bad edit leaves the approval open', async () => {
  const { app, runtime, paid, id, item } = await gated()
  const bad = runtime.approve(id, item, { input: { amount: 'all' } })
  await expect(bad).rejects.toMatchObject({ code: 'invalid_argument' })
  await runtime.approve(id, item, { input: { amount: 3 } })
  await runtime.resume(id)
  expect(paid).toEqual([3])
  expect(resultsSeen(app)[0].value).toMatch(/changed the arguments to {"amount":3}.*paid 3/s)
})

test('a denial reaches the model with its reason', async () => {
  const { app, runtime, paid, id, item } = await gated()
  await runtime.deny(id, item, { reason: 'Too much.' })
  expect((await runtime.resume(id)).status).toBe('completed')
  expect(paid).toEqual([])
  expect(resultsSeen(app)).toEqual([{ type: 'error-text', value: expect.stringContaining('Too much.') }])
})

test('an approval that has expired can no longer be given, and counts as denied', async () => {
  const { app, runtime, time, paid, id, item } = await gated(undefined, { approvalTimeout: 600_000 })
  time.skip(600_000)
  await expect(runtime.approve(id, item)).rejects.toMatchObject({ code: 'approval_expired' })
  expect((await runtime.resume(id)).status).toBe('completed')
  expect(paid).toEqual([])
  expect(resultsSeen(app)[0].value).toContain('in time')
})

// https://github.com/langchain-ai/langgraph/issues/6533
test('several are answered in any order, each for its own call, and the journal says who decided', async () => {
  const { app, runtime, paid, id, pending } = await gated([calls(pay(1), pay(2), pay(3)), 'Done.'])
  await runtime.approve(id, pending[2].id, { by: 'finance' })
  expect((await runtime.resume(id)).pending).toEqual(pending.slice(0, 2))
  await runtime.deny(id, pending[1].id, { by: 'audit' })
  await runtime.approve(id, pending[0].id)
  await runtime.resume(id)

  expect(paid).toEqual([1, 3])
  expect(resultsSeen(app)).toMatchObject([{ value: 'paid 1' }, { type: 'error-text' }, { value: 'paid 3' }])
  const decisions = await eventsOf(runtime, id, 'pending.resolved')
  expect(decisions.map(({ by }) => by)).toEqual(['finance', 'audit', 'operator'])
})

// https://github.com/mastra-ai/mastra/issues/20443
test.each(['approve', 'deny'])('of an approval and a rival %s, one wins and one is told', async (verb) => {
  const { runtime, open, paid, id, item } = await gated()
  const rival = await open()
  const outcomes = await Promise.allSettled([runtime.approve(id, item), rival[verb](id, item)])
  expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['not_pending'])

  await Promise.all([runtime.resume(id), rival.resume(id)])
  const [{ decision }, ...others] = await eventsOf(runtime, id, 'pending.resolved')
  expect(others).toEqual([])
  expect(paid).toEqual(decision === 'approved' ? [5] : [])
})

// https://github.com/langchain-ai/langgraph/issues/7780
// https://github.com/pydantic/pydantic-ai/issues/6536
test('in a loop of writes and pauses under one provider id, nothing is redone or carried over', async () => {
  const turn = (amount) => ({ calls: [{ id: 'call_0', name: 'pay', input: { amount } }] })
  const script = [1, 100, 2, 100, 3, 100].map(turn).concat('Done.')
  const { runtime, paid, id, item } = await gated(script, { approval: ({ amount }) => amount >= 100 })
  await runtime.approve(id, item)
  for (let pause = 0; pause < 2; pause++) {
    const { pending } = await runtime.resume(id)
    await expect(runtime.approve(id, item)).rejects.toMatchObject({ code: 'not_pending' })
    await runtime.approve(id, pending[0].id)
  }
  expect((await runtime.resume(id)).status).toBe('completed')
  expect(paid).toEqual([1, 100, 2, 100, 3, 100])
  expect(new Set((await eventsOf(runtime, id, 'effect.started')).map((it) => it.operation)).size).toBe(6)
})

test.each([
  ['throws', () => Promise.reject(new Error('down'))],
  ['gives no answer', () => undefined],
])('a predicate that %s asks for approval', async (_, approval) => {
  expect(await gated(undefined, { approval })).toMatchObject({ paid: [], pending: [{ kind: 'approval' }] })
})

test('cancelling a run withdraws its approvals', async () => {
  const { runtime, id, item } = await gated()
  expect(await runtime.cancel(id)).toMatchObject({ status: 'cancelled', pending: [] })
  await expect(runtime.approve(id, item)).rejects.toMatchObject({ code: 'not_pending' })
})

test('an adoption can be denied, but not edited', async () => {
  const [runtime, run] = [await openRuntime(), vi.fn()]
  const { id, pending } = await runtime.run(appOf(['Notes.'], {}, { adopt: { run, approval: true } }), 'Go')
  const edit = runtime.approve(id, pending[0].id, { input: 'Other notes.' })
  await expect(edit).rejects.toMatchObject({ code: 'invalid_argument' })
  await runtime.deny(id, pending[0].id)
  expect(await runtime.resume(id)).toMatchObject({ status: 'failed', error: { code: 'adoption_denied' } })
  expect(run).not.toHaveBeenCalled()
})

test('a decision that arrives while the run is working is taken up without a resume', async () => {
  const runtime = await openRuntime()
  const tools = {
    check: {
      run: async (_, { runId }) =>
        (await runtime.approve(runId, (await runtime.show(runId)).pending[0].id)).status,
    },
    pay: { approval: true, run: () => 'paid' },
  }
  const app = appOf([calls('check', 'pay'), 'Done.'], tools)
  expect((await runtime.run(app, 'Go')).status).toBe('completed')
  expect(resultsSeen(app)).toMatchObject([{ value: 'running' }, { value: 'paid' }])
})

test('a copy of a run whose wait is over is stopped, so that no server goes on with it unasked', async () => {
  const [runtime, folder] = [await openRuntime(), scratch()]
  const { id, pending } = await runtime.run(
    appOf([call('pay'), 'Done.'], { pay: { approval: true, run() {} } }),
    'Go',
  )
  await runtime.deny(id, pending[0].id)
  await runtime.export(id, folder)
  const at = (await eventsOf(runtime, id)).length
  expect((await runtime.fork(id, { at })).status).toBe('stopped')
  expect((await runtime.import(folder, { id: 'copy' })).status).toBe('stopped')
})
