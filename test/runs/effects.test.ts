import { check } from 'pawl-agent'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, clock, DAY, hang, operationsOf, resultsSeen, stopInside } from './support.ts'

const paying = (pay) => appOf([call('pay'), 'Done.'], { pay })
const UNKNOWN = { status: 'waiting', pending: [{ kind: 'outcome_unknown', name: 'pay' }] }
const PAID = [{ type: 'text', value: 'paid' }]
const lostReply = new TypeError('fetch failed', { cause: { code: 'ECONNRESET' } })

/** A run whose tool was cut short between its intent and its receipt, and a new runtime, a day later. */
async function interrupted(options, { close = true } = {}) {
  const [store, time] = [await newStore(), clock()]
  const run = vi.fn(() => 'paid').mockImplementationOnce(hang)
  const app = paying({ run, ...options })
  const first = await openRuntime({ store })
  const { id } = await stopInside(run, first, app)
  if (close) await first.close()
  time.skip(DAY)
  return { id, run, app, runtime: await openRuntime({ store, applications: [app], now: time.now }) }
}

describe('between intent and receipt', () => {
  test.each([
    ['a read', { effect: 'read' }],
    ['an idempotent call', { effect: 'idempotent' }],
    ['a write that its lookup does not find', { lookup: () => undefined }],
  ])('%s runs again, under the same operation id', async (_, options) => {
    const { id, run, app, runtime } = await interrupted(options)
    expect((await runtime.resume(id)).status).toBe('completed')
    const [first, ...later] = operationsOf(run)
    expect(later).toEqual([first])
    expect(resultsSeen(app)).toEqual(PAID)
  })

  test('a write that its lookup finds has that result', async () => {
    const lookup = vi.fn(() => 'paid')
    const { id, run, app, runtime } = await interrupted({ lookup })
    expect((await runtime.resume(id)).status).toBe('completed')
    expect(lookup.mock.calls).toMatchObject([[{ operationId: operationsOf(run)[0], input: {}, runId: id }]])
    expect(run).toHaveBeenCalledOnce()
    expect(resultsSeen(app)).toEqual(PAID)
  })

  test.each([
    ['has no lookup', {}],
    ['has a lookup that throws', { lookup: () => Promise.reject(new Error('down')) }],
    ['has a lookup that gives null', { lookup: () => null }],
    ['came from an owner that still lives', { lookup: () => undefined }, { close: false }],
  ])('a write that %s waits for a person', async (_, options, how = {}) => {
    const { id, run, runtime } = await interrupted(options, how)
    expect(await runtime.resume(id)).toMatchObject(UNKNOWN)
    expect(await runtime.resume(id)).toMatchObject(UNKNOWN)
    expect(run).toHaveBeenCalledOnce()
  })

  test.each([
    [{ done: true, result: 'paid' }, 1],
    [{ done: false }, 2],
  ])('settled as %o, the call gets its result after %i attempts', async (settlement, attempts) => {
    const { id, run, app, runtime } = await interrupted({})
    const [{ id: item, operationId }] = (await runtime.resume(id)).pending
    await expect(runtime.approve(id, item)).rejects.toMatchObject({ code: 'wrong_decision' })
    await expect(runtime.settle(id, item, {})).rejects.toMatchObject({ code: 'invalid_argument' })
    await runtime.settle(id, item, settlement)

    expect((await runtime.resume(id)).status).toBe('completed')
    expect(operationsOf(run)).toEqual(Array(attempts).fill(operationId))
    expect(resultsSeen(app)).toEqual(PAID)
  })

  test('settled as done with no result, the model is told that it was done', async () => {
    const { id, app, runtime } = await interrupted({})
    await runtime.settle(id, (await runtime.resume(id)).pending[0].id, { done: true })
    await runtime.resume(id)
    expect(JSON.stringify(resultsSeen(app))).toContain('confirmed that this was done')
  })

  test('a write stays in doubt when the app is migrated to call it idempotent, or to lack it', async () => {
    for (const change of [(run) => paying({ run, effect: 'idempotent' }), () => appOf(['', 'Done.'])]) {
      const { id, run, runtime } = await interrupted({})
      await runtime.migrate(id, { app: change(run) })
      expect(await runtime.resume(id)).toMatchObject(UNKNOWN)
      expect(run).toHaveBeenCalledOnce()
    }
  })
})

describe('time-outs and errors', () => {
  async function outcome(pay) {
    const app = paying(pay)
    return { app, ...(await (await openRuntime()).run(app, 'Go')) }
  }

  test('a read that times out is an error for the model, though it ignores its signal', async () => {
    const { app, status } = await outcome({ effect: 'read', timeout: 20, run: () => new Promise(() => {}) })
    expect(status).toBe('completed')
    expect(resultsSeen(app)).toEqual([{ type: 'error-text', value: 'It timed out after 20 ms.' }])
  })

  test('a write that times out is aborted, and unknown', async () => {
    const run = vi.fn(hang)
    const runtime = await openRuntime({ now: () => 0 })
    expect(await runtime.run(paying({ run, timeout: 20 }), 'Go')).toMatchObject(UNKNOWN)
    expect(run.mock.calls).toMatchObject([[{}, { signal: { aborted: true } }]])
  })

  test.each([undefined, () => undefined])('a write whose reply is lost is unknown (%#)', async (lookup) => {
    const run = vi.fn().mockRejectedValue(lostReply)
    expect(await outcome({ run, lookup })).toMatchObject(UNKNOWN)
    expect(run).toHaveBeenCalledOnce()
  })

  test.each([
    { status: 502 },
    { statusCode: 504 },
    { response: { status: 500 } },
    { $metadata: { httpStatusCode: 503 } },
  ])("a server's error is a lost reply (%o)", async (fields) => {
    const run = vi.fn().mockRejectedValue(Object.assign(new Error('Bad gateway'), fields))
    expect(await outcome({ run })).toMatchObject(UNKNOWN)
  })

  test('a write that throws is an error for the model if its lookup finds nothing', async () => {
    const run = vi.fn().mockRejectedValue(new Error('HTTP 500'))
    expect(resultsSeen((await outcome({ run, lookup() {} })).app)).toEqual([
      { type: 'error-text', value: 'HTTP 500' },
    ])
    expect(resultsSeen((await outcome({ run, lookup: () => 'paid' })).app)).toEqual(PAID)
  })

  test('an idempotent call whose reply is lost is tried three times under one id, and is then unknown', async () => {
    const run = vi.fn().mockRejectedValue(lostReply)
    const result = await outcome({ run, effect: 'idempotent' })
    expect(result).toMatchObject(UNKNOWN)
    expect(operationsOf(run)).toEqual(Array(3).fill(result.pending[0].operationId))
  })

  // Told of a failure, the model would call again under a new id, which the target can't match.
  test('an error after an attempt that may have landed does not reach the model', async () => {
    const conflict = new Error('409: a request with this key is in progress')
    const run = vi.fn().mockRejectedValueOnce(lostReply).mockRejectedValue(conflict)
    expect(await outcome({ run, effect: 'idempotent' })).toMatchObject(UNKNOWN)

    const restarted = await interrupted({ effect: 'idempotent' })
    restarted.run.mockRejectedValue(conflict)
    expect(await restarted.runtime.resume(restarted.id)).toMatchObject(UNKNOWN)
  })

  test('the calls after an unknown one wait for it', async () => {
    const ship = vi.fn()
    const tools = { pay: { run: () => Promise.reject(lostReply) }, ship: { run: ship } }
    const app = appOf([{ calls: [{ name: 'pay' }, { name: 'ship' }] }], tools)
    expect(await (await openRuntime()).run(app, 'Go')).toMatchObject(UNKNOWN)
    expect(ship).not.toHaveBeenCalled()
  })
})

test('the intent is stored before the tool begins, with the deadline from its timeout', async () => {
  const runtime = await openRuntime({ now: () => 1000 })
  const run = async (_, { runId, operationId }) => {
    const { type, operation, deadline } = (await eventsOf(runtime, runId)).at(-1)
    return [type, operation === operationId, deadline]
  }
  const app = paying({ run, timeout: 50_000 })
  await runtime.run(app, 'Go')
  expect(resultsSeen(app)).toEqual([{ type: 'json', value: ['effect.started', true, 51_000] }])
})

test.each([
  ['a write', (run) => ({ run })],
  ['an AI SDK tool', (execute) => ({ inputSchema: z.object({}), execute })],
])('%s that takes no signal, and returns as it is stopped, keeps its receipt', async (_, toolOf) => {
  const stopping = new AbortController()
  const run = vi.fn(async () => {
    stopping.abort()
    return 'paid'
  })
  const [runtime, app] = [await openRuntime(), paying(toolOf(run))]
  const { id, status } = await runtime.run(app, 'Go', { signal: stopping.signal })
  expect(status).toBe('stopped')
  expect((await runtime.resume(id)).status).toBe('completed')
  expect(resultsSeen(app)).toEqual(PAID)
  expect(run).toHaveBeenCalledOnce()
})

test('an adoption that throws stops the run, and is not tried again unasked', async () => {
  const run = vi.fn().mockRejectedValueOnce(new Error('HTTP 502'))
  const runtime = await openRuntime()
  const { id, ...result } = await runtime.run(appOf(['Notes.'], {}, { adopt: { run } }), 'Go')
  expect(result).toMatchObject({ status: 'stopped', output: null, error: { code: 'adoption_failed' } })

  const { pending } = await runtime.resume(id)
  expect(pending).toMatchObject([{ kind: 'outcome_unknown', name: 'adopt', input: 'Notes.' }])
  await runtime.settle(id, pending[0].id, { done: true })
  expect(await runtime.resume(id)).toMatchObject({ status: 'completed', output: 'Notes.' })
  expect(run).toHaveBeenCalledOnce()
})

describe('code that catches its abort, and returns', () => {
  const catching = (value) => (input, context) => hang(input, context).catch(() => value)

  test('gives no receipt for a write that timed out', async () => {
    const app = paying({ run: catching({ error: 'Try again.' }), timeout: 1000 })
    expect(await (await openRuntime()).run(app, 'Go')).toMatchObject(UNKNOWN)
  })

  test('gives no receipt for a write that was stopped', async () => {
    const [runtime, run] = [await openRuntime(), vi.fn(catching({ error: 'Try again.' }))]
    const { id } = await stopInside(run, runtime, paying({ run }))
    expect(await runtime.resume(id)).toMatchObject(UNKNOWN)
  })

  test('is no proof from a lookup that nothing landed', async () => {
    const lookup = (context) => catching(undefined)(null, context)
    const { id, run, runtime } = await interrupted({ lookup, timeout: 1000 })
    expect(await runtime.resume(id)).toMatchObject(UNKNOWN)
    expect(run).toHaveBeenCalledOnce()
  })

  test('is no pass from a check', async () => {
    const checks = [check.fn('clean', (subject) => catching(true)(null, subject), { timeout: 10 })]
    const app = appOf(['Notes.'], {}, { checks, limits: { repairs: 0 } })
    const { status, error } = await (await openRuntime()).run(app, 'Go')
    expect([status, error.message]).toEqual(['failed', expect.stringContaining('timed out')])
  })
})

test.each([
  ['call', (pay) => paying(pay)],
  ['adoption', (adopt) => appOf(['Notes.'], {}, { adopt })],
])('a denied %s is not said to be undone while an earlier attempt may have landed', async (_, appWith) => {
  const [runtime, run] = [await openRuntime(), vi.fn(hang)]
  const app = appWith({ run, effect: 'idempotent' })
  const { id } = await stopInside(run, runtime, app)
  await runtime.migrate(id, {
    app: { ...appWith({ run, effect: 'idempotent', approval: true }), model: app.model },
  })
  await runtime.deny(id, (await runtime.resume(id)).pending[0].id)

  const { pending } = await runtime.resume(id)
  expect(pending).toMatchObject([{ kind: 'outcome_unknown' }])
  await runtime.settle(id, pending[0].id, { done: true, result: 'paid' })
  expect((await runtime.resume(id)).status).toBe('completed')
  expect(run).toHaveBeenCalledOnce()
})

test('a command that is ended for printing too much may have done its work', async () => {
  const command = [process.execPath, '-e', 'process.stdout.write(Buffer.alloc(51 * 2 ** 20, 120))']
  const result = await (await openRuntime()).run(paying({ command }), 'Go')
  expect(result).toMatchObject(UNKNOWN)
  expect(result.pending[0].reason).toContain('limit of 50 MB')
})
