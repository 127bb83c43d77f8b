import { once } from 'node:events'
import { expect, test, vi } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, runOf, startProcess, together } from './support.ts'
import { STEPS, treeApp } from './tree-app.mjs'

const grow = (store, fate, at) =>
  startProcess('tree-worker.mjs', [store, fate, String(at)], { stdio: ['ignore', 'pipe', 'pipe', 'ipc'] })

async function open() {
  const [store, app] = [await newStore(), treeApp()]
  const asked = vi.spyOn(app.model, 'doStream')
  return { store, asked, runtime: await openRuntime({ store, applications: [app] }) }
}

test('a tree of 1,000 traces, 4 deep, resumes after kills and shares one budget', async () => {
  const { store, asked, runtime } = await open()
  for (const at of [200, 600]) expect((await grow(store, 'die', at).ended).killed).toBe(true)
  const { status, usage } = await runtime.show('tree')
  expect([status, usage.modelCalls > 700]).toEqual(['stopped', true])

  expect(await runtime.resume('tree', { limits: { steps: 1200 } })).toMatchObject({
    status: 'failed',
    error: { code: 'limit_exceeded' },
    usage: { modelCalls: 1200 },
  })
  expect(await runtime.resume('tree', { limits: { steps: STEPS } })).toMatchObject({
    output: '1000',
    usage: { modelCalls: STEPS },
  })
  expect(asked).toHaveBeenCalledTimes(STEPS - usage.modelCalls)

  const { traces } = await runtime.show('tree')
  expect(traces.filter(({ review }) => review?.decision === 'accept')).toHaveLength(999)
  expect(Math.max(...traces.map(({ id }) => id.split('.').length))).toBe(4)
}, 180_000)

test.each(['hang', 'die'])(
  'it is cancelled whole from another process, should its owner %s',
  async (fate) => {
    const { store, asked, runtime } = await open()
    const { child, ended } = grow(store, fate, 600)
    await (fate === 'hang' ? Promise.race([once(child, 'message'), ended]) : ended)
    await runtime.cancel('tree')

    const { lines } = await ended
    if (fate === 'hang') {
      const { status, hung, aborted } = JSON.parse(lines[0])
      expect({ status, aborted }).toEqual({ status: 'cancelled', aborted: hung })
    }
    const events = await eventsOf(runtime, 'tree')
    expect((await runtime.resume('tree')).status).toBe('cancelled')
    expect(await eventsOf(runtime, 'tree')).toEqual(events)
    expect(asked).not.toHaveBeenCalled()

    const { traces } = await runtime.show('tree')
    expect(traces).toHaveLength(1000)
    expect(new Set(traces.map(({ status }) => status))).toEqual(new Set(['done', 'cancelled']))
  },
  180_000,
)

test('a tree may spend its budget to the last step', async () => {
  const ids = Array.from({ length: 40 }, (_, index) => `t${index + 1}`)
  const reviews = together(...ids.map((task) => call('review_task', { task, decision: 'accept' })))
  const script = [call('delegate_task', { tasks: ids }), reviews, 'Ok.']
  const { result } = await runOf(
    appOf(script, { helpers: { leaf: { script: ['Hi.'] } }, limits: { steps: 43 } }),
  )
  expect(result).toMatchObject({ output: 'Ok.', usage: { modelCalls: 43 } })
})
