import { describe, expect, test } from 'vitest'
import { clock, DAY, serve, until } from '../runs/support.ts'
import { eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { shop } from './shop.mjs'
import { startOwner } from './support.ts'

/** A bank that drops no duplicate. A `slow` one holds its first request until `commit`, whoever has hung up. */
async function openBank({ slow = false } = {}) {
  const bank = { paid: [], lookups: 0, commit: undefined }
  bank.url = await serve(async ({ method, url }) => {
    if (method === 'GET') {
      bank.lookups += 1
      return bank.paid.includes(url) ? 'receipt' : ''
    }
    if (slow && !bank.commit) await new Promise((resolve) => (bank.commit = resolve))
    bank.paid.push(url)
    return 'receipt'
  })
  return bank
}

/** Another process, in the middle of its payment, and a runtime of our own on the same store. */
async function midPayment(options = {}) {
  const [store, bank, time] = [await newStore(), await openBank({ slow: true }), clock()]
  const owner = await startOwner({ store, bank: bank.url, ...options })
  const results = owner.go()
  await until(() => bank.commit)
  const applications = [shop({ bank: bank.url, ...options })]
  return { bank, owner, results, time, runtime: await openRuntime({ store, applications, now: time.now }) }
}

describe('an owner killed while its request is at the target', () => {
  test('is not repeated when the target commits after a lookup has found nothing', async () => {
    const { bank, owner, runtime } = await midPayment({ lookup: true })
    await owner.kill()
    const result = runtime.resume('bill')
    await until(() => bank.lookups)
    bank.commit()

    expect(await result).toMatchObject({ status: 'completed', output: 'Paid.' })
    expect(bank.paid).toHaveLength(1)
    expect(await eventsOf(runtime, 'bill', 'effect.found')).toMatchObject([{ result: 'receipt' }])
  })

  test('is repeated only once a lookup after the deadline finds nothing', async () => {
    const { bank, owner, runtime, time } = await midPayment({ lookup: true })
    await owner.kill()
    const result = runtime.resume('bill')
    await until(() => bank.lookups > 1)
    expect(bank.paid).toEqual([])

    time.skip(120_000)
    expect((await result).status).toBe('completed')
    const [first, second] = await eventsOf(runtime, 'bill', 'effect.started')
    expect(second.at).toBeGreaterThan(first.deadline)
    expect(bank.paid).toEqual([`/${first.operation}`])
  })

  test('leaves a write with no lookup to a person, however long it has been', async () => {
    const { bank, owner, runtime, time } = await midPayment()
    await owner.kill()
    expect(await runtime.show('bill')).toMatchObject({ status: 'stopped', error: { code: 'interrupted' } })
    expect(await runtime.list({ status: 'stopped' })).toMatchObject([{ id: 'bill' }])

    time.skip(DAY)
    const { status, pending } = await runtime.resume('bill')
    expect([status, pending]).toMatchObject(['waiting', [{ kind: 'outcome_unknown', name: 'pay' }]])
    bank.commit()
    await runtime.settle('bill', pending[0].id, { done: true, result: 'receipt' })
    expect((await runtime.resume('bill')).status).toBe('completed')
    expect(bank.paid).toHaveLength(1)
  })

  test('leaves the write in view when its run is cancelled', async () => {
    const { owner, runtime } = await midPayment()
    await owner.kill()
    expect(await runtime.cancel('bill')).toMatchObject({
      status: 'cancelled',
      pending: [{ kind: 'outcome_unknown', name: 'pay' }],
    })
  })
})

test('a frozen owner keeps its run, long past its deadline, and finishes it when it wakes', async () => {
  const { bank, owner, results, runtime, time } = await midPayment({ lookup: true })
  owner.signal('SIGSTOP')
  time.skip(DAY)
  expect((await runtime.resume('bill')).status).toBe('running')
  await expect(runtime.delete('bill')).rejects.toMatchObject({ code: 'run_busy' })
  await expect(runtime.migrate('bill')).rejects.toMatchObject({ code: 'run_busy' })

  bank.commit()
  owner.signal('SIGCONT')
  expect(await results).toMatchObject([{ status: 'completed' }])
  expect(bank).toMatchObject({ paid: [expect.any(String)], lookups: 0 })
})

test('an owner that dies before it can answer a cancel leaves its write in view', async () => {
  const { owner, runtime } = await midPayment()
  owner.signal('SIGSTOP')
  const cancelling = runtime.cancel('bill')
  await until(async () => (await eventsOf(runtime, 'bill', 'run.cancelled')).length)
  await owner.kill()
  await cancelling
  expect((await runtime.resume('bill')).pending).toMatchObject([{ kind: 'outcome_unknown', name: 'pay' }])
})

test.each(['start', 'resume'])('two processes that %s the same runs do the work once', async (verb) => {
  const [store, bank] = [await newStore(), await openBank()]
  const ids = Array.from({ length: 20 }, (_, index) => `bill-${index}`)
  const owners = await Promise.all(
    [ids, ids.toReversed()].map((ids) => startOwner({ store, ids, bank: bank.url })),
  )
  const runtime = await openRuntime({ store })
  if (verb === 'resume') for (const id of ids) await runtime.run(shop({}), 'Pay', { id, detach: true })
  await Promise.all(owners.map((owner) => owner.go()))

  expect(bank.paid).toHaveLength(ids.length)
  for (const id of ids) {
    expect(await runtime.show(id)).toMatchObject({ status: 'completed', usage: { modelCalls: 2 } })
    expect(await eventsOf(runtime, id, 'run.claimed')).toHaveLength(1)
  }
})

describe.each([
  ['stop', 'stopped', []],
  ['cancel', 'cancelled', [{ kind: 'outcome_unknown' }]],
])('%s from another process', (verb, status, pending) => {
  test('aborts the call in flight', async () => {
    const { results, runtime } = await midPayment()
    await runtime[verb]('bill')
    expect(await results).toMatchObject([{ status, pending }])
  })

  test('gets through to an owner that writes without a pause', async () => {
    const { bank, results, runtime } = await midPayment({ endless: true })
    bank.commit()
    await until(async () => (await runtime.show('bill')).usage.modelCalls > 50)
    await runtime[verb]('bill')
    expect(await results).toMatchObject([{ status, pending: [] }])
  })
})
