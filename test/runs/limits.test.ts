import { describe, expect, test, vi } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, clock, DAY, hang } from './support.ts'

const spent = (name) => ({
  status: 'failed',
  output: null,
  error: { code: 'limit_exceeded', message: expect.stringContaining(`${name} limit`) },
})

// Each step is one model call, of 15 tokens that cost 1 in all, and a tool that takes ten minutes.
test.each([
  ['steps', 3, 5],
  ['tokens', 45, 75],
  ['cost', 3, 5],
  ['time', 1_800_000, 3_000_000],
])('the %s limit fails a run by name, survives a restart, and can be raised', async (name, low, high) => {
  const store = await newStore()
  let now = 0
  const tools = { work: { effect: 'read', run: () => (now += 600_000) } }
  const prices = { 'pawl-scripted/script': { input: 100_000, output: 0 } }
  const app = appOf(() => call('work'), tools, { limits: { [name]: low }, prices })
  const open = () => openRuntime({ store, applications: [app], now: () => now })

  const { id, ...result } = await (await open()).run(app, 'Go')
  expect(result).toMatchObject({ ...spent(name), usage: { modelCalls: 3 } })
  const later = await open()
  expect(await later.resume(id)).toMatchObject(result)

  const { configHash } = (await later.show(id)).app
  const raised = await later.resume(id, { limits: { [name]: high } })
  expect(raised).toMatchObject({ ...spent(name), usage: { modelCalls: 5 } })
  expect(await eventsOf(later, id, 'run.limited')).toMatchObject([{ limits: { [name]: high } }])
  expect((await later.show(id)).app.configHash).toBe(configHash)
  expect((await later.run(app, 'Another')).usage.modelCalls).toBe(3)
})

test('a model that never stops is stopped by default', async () => {
  const app = appOf(() => call('missing'))
  expect(await (await openRuntime()).run(app, 'Go')).toMatchObject({
    ...spent('steps'),
    usage: { modelCalls: 200 },
  })
})

test('repairs are limited, and a failed result is neither given out nor adopted', async () => {
  const [runtime, run] = [await openRuntime(), vi.fn()]
  const rest = { checks: [{ id: 'done', notMatch: 'TODO' }], limits: { repairs: 1 }, adopt: { run } }
  const { id, ...result } = await runtime.run(appOf(['TODO', 'TODO again', 'Good.'], {}, rest), 'Go')
  expect(result).toMatchObject({ status: 'failed', output: null, error: { code: 'validation_failed' } })
  expect(run).not.toHaveBeenCalled()
  expect((await runtime.resume(id, { limits: { repairs: 2 } })).output).toBe('Good.')
  expect(run).toHaveBeenCalledOnce()
})

test.each([{ step: 5 }, { steps: 0 }, { steps: Number.NaN }, { cost: Number.POSITIVE_INFINITY }])(
  'the limits %o are refused',
  async (limits) => {
    const runtime = await openRuntime()
    await expect(runtime.run(appOf([]), 'Go', { limits })).rejects.toMatchObject({ code: 'invalid_argument' })
    expect(await runtime.list()).toEqual([])
  },
)

describe('when time runs out in the middle of an effect', () => {
  async function runOutOfTime(app) {
    const runtime = await openRuntime()
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    const onEvent = ({ type }) =>
      type === 'effect.started' && setImmediate(() => vi.advanceTimersByTime(60_000))
    return runtime.run(app, 'Go', { limits: { time: 60_000 }, onEvent }).finally(vi.useRealTimers)
  }

  test('the result says that its outcome is unknown', async () => {
    const result = await runOutOfTime(appOf([call('pay')], { pay: { run: hang } }))
    expect(result).toMatchObject({ ...spent('time'), pending: [{ kind: 'outcome_unknown', name: 'pay' }] })
  })

  test('an adoption that lands all the same completes the run', async () => {
    const adopt = { run: () => new Promise((done) => setTimeout(done, 60_000, 'published')) }
    expect(await runOutOfTime(appOf(['Notes.'], {}, { adopt }))).toMatchObject({
      status: 'completed',
      output: 'Notes.',
    })
  })
})

test.each([{}, { detach: true }])(
  'waiting is free, for an approval and between turns: %o',
  async (options) => {
    const time = clock()
    const runtime = await openRuntime({ now: time.now })
    const app = appOf([call('pay'), 'Paid.', 'Welcome.'], { pay: { run: () => 'ok', approval: true } })
    const { id, pending } = await runtime.run(app, 'Go')
    time.skip(DAY)
    await runtime.approve(id, pending[0].id)
    await runtime.resume(id, options)
    expect((await runtime.resume(id)).output).toBe('Paid.')

    time.skip(DAY)
    await runtime.send(id, 'Thanks', options)
    expect((await runtime.resume(id)).output).toBe('Welcome.')
  },
)

test('a cost limit that could never be reached, as the model has no price, is refused', async () => {
  const app = appOf(['Done.'], {}, { limits: { cost: 5 }, prices: { another: { input: 1, output: 1 } } })
  await expect((await openRuntime()).run(app, 'Go')).rejects.toMatchObject({ code: 'no_price' })
})

test('such a limit on one run stops it before it spends anything', async () => {
  const result = await (await openRuntime()).run(appOf(['Done.']), 'Go', { limits: { cost: 5 } })
  expect(result).toMatchObject({ status: 'stopped', error: { code: 'no_price' }, usage: { modelCalls: 0 } })
})
