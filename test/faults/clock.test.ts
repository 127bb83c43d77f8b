import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { appOf, DAY, hang, resultsSeen, until } from '../runs/support.ts'
import { mortalRuntime } from '../support/mortal.ts'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { failure } from './support.ts'

/** Gives a function that sets the machine's clock, as this process sees it. */
function settableClock() {
  const real = Date.now
  let ahead = 0
  Date.now = () => real() + ahead
  onTestFinished(() => {
    Date.now = real
  })
  return (by) => {
    ahead += by
  }
}

/** The run `job`, whose owner died just as it sent its write. */
async function diedPaying(pay) {
  const store = await newStore()
  const { live, die } = await mortalRuntime(store)
  await live((runtime) =>
    runtime.run(appOf([call('pay')], { pay: { ...pay, run: die } }), 'Go', { id: 'job' }),
  )
  return openRuntime({ store, applications: [appOf([call('pay'), 'Done.'], { pay })] })
}

describe.each([
  ['forward', 30 * DAY],
  ['back', -30 * DAY],
])('a clock that jumps %s', (_, by) => {
  test('is recorded, and is no time spent running, before a restart or after it', async () => {
    const jump = settableClock()
    const tools = { look: { effect: 'read', run: () => jump(by) }, pay: { approval: true, run() {} } }
    const app = appOf([call('look'), call('pay'), 'Done.'], tools)
    const runtime = await openRuntime()
    const { id, pending } = await runtime.run(app, 'Go')
    await runtime.approve(id, pending[0].id)

    expect((await runtime.resume(id)).status).toBe('completed')
    expect(await eventsOf(runtime, id, 'clock.jumped')).toMatchObject([{ by: expect.closeTo(by, -4) }])
  })

  test('does not put off the time limit', async () => {
    const jump = settableClock()
    const run = (input, context) => hang(jump(by) ?? input, context)
    const app = appOf([call('look')], { look: { effect: 'read', run } }, { limits: { time: 300 } })
    expect((await (await openRuntime()).run(app, 'Go')).error).toMatchObject(
      failure('limit_exceeded', /time/),
    )
  })

  test("does not lengthen a write's timeout, as its intent is stored", async () => {
    const jump = settableClock()
    const app = appOf([call('pay')], { pay: { run: hang, timeout: 1000 } })
    const onEvent = ({ type }) => type === 'effect.started' && jump(by)
    expect(JSON.stringify(await (await openRuntime()).run(app, 'Go', { onEvent }))).toMatch(/timed.out/)
  })

  test('does not send a write again while the first may still land', async () => {
    const jump = settableClock()
    const [run, lookup] = [vi.fn(), vi.fn()]
    const runtime = await diedPaying({ run, lookup })
    jump(by)
    const resuming = runtime.resume('job')
    await until(() => lookup.mock.calls.length)
    jump(by)
    await until(() => lookup.mock.calls.length > 1 || run.mock.calls.length)
    lookup.mockReturnValue('receipt')

    expect((await resuming).status).toBe('completed')
    expect(run).not.toHaveBeenCalled()
  })

  test('sends a write that never landed again, once its timeout has really passed', async () => {
    const jump = settableClock()
    const run = vi.fn()
    const runtime = await diedPaying({ run, lookup() {}, timeout: 1500 })
    jump(by)

    expect((await runtime.resume('job')).status).toBe('completed')
    const [first, second] = await eventsOf(runtime, 'job', 'effect.started')
    expect(second.uptime - first.uptime).toBeGreaterThan(1400)
    expect(run).toHaveBeenCalledOnce()
  })
})

test('an approval that a wrong clock takes for expired can be given once the clock is right', async () => {
  const jump = settableClock()
  const app = appOf([call('pay'), 'Done.'], {
    pay: { approval: true, approvalTimeout: DAY, run: () => 'paid' },
  })
  const runtime = await openRuntime()
  const { id, pending } = await runtime.run(app, 'Go')
  jump(30 * DAY)
  await expect(runtime.approve(id, pending[0].id)).rejects.toMatchObject({ code: 'approval_expired' })

  jump(-30 * DAY)
  await runtime.approve(id, pending[0].id)
  await runtime.resume(id)
  expect(resultsSeen(app)).toMatchObject([{ value: 'paid' }])
})

test('an approval that has been counted as denied stays so when the clock goes back', async () => {
  const jump = settableClock()
  const run = vi.fn()
  const runtime = await openRuntime()
  const app = appOf([call('pay'), 'Done.'], { pay: { approval: true, approvalTimeout: DAY, run } })
  const { id, pending } = await runtime.run(app, 'Go')
  jump(2 * DAY)
  await runtime.resume(id)

  jump(-2 * DAY)
  await expect(runtime.approve(id, pending[0].id)).rejects.toMatchObject({ code: 'not_pending' })
  expect(run).not.toHaveBeenCalled()
})
