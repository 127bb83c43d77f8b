import { describe, expect, test, vi } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf } from './support.ts'

describe('the same id again', () => {
  test('gives the stored result, with no call to the model and no new record', async () => {
    const [store, app] = [await newStore(), appOf(['One.'])]
    const result = await (await openRuntime({ store })).run(app, 'Go', { id: 'job' })
    const later = await openRuntime({ store })
    const events = await eventsOf(later, 'job')

    expect(await later.run(app, 'Go', { id: 'job' })).toEqual(result)
    expect(await eventsOf(later, 'job')).toEqual(events)
    expect(app.model.requests).toHaveLength(1)
  })

  test('shares the work when it comes at the same time', async () => {
    const [runtime, app] = [await openRuntime(), appOf(['One.'])]
    const results = await Promise.all([1, 2, 3].map(() => runtime.run(app, 'Go', { id: 'job' })))
    expect(results.map(({ output }) => output)).toEqual(['One.', 'One.', 'One.'])
    expect(app.model.requests).toHaveLength(1)
  })

  test('is refused with another task, or another app', async () => {
    const [runtime, app] = [await openRuntime(), appOf(['One.'])]
    await runtime.run(app, 'Go', { id: 'job' })
    await expect(runtime.run(app, 'Stay', { id: 'job' })).rejects.toMatchObject({ code: 'task_mismatch' })
    const other = runtime.run({ ...app, id: 'other' }, 'Go', { id: 'job' })
    await expect(other).rejects.toMatchObject({ code: 'app_mismatch' })
  })
})

describe('a follow-up turn', () => {
  async function answered(script, rest = {}, tools = {}) {
    const [runtime, app] = [await openRuntime(), appOf(script, tools, rest)]
    return { runtime, app, id: (await runtime.run(app, 'First')).id }
  }

  test('sees the history, and has a contract, checks and limits of its own', async () => {
    const fn = ({ content, contract }) => content.startsWith(contract.objective) || 'Off topic.'
    const rest = { checks: [{ id: 'on-topic', fn }], limits: { steps: 2, repairs: 1 } }
    const { runtime, app, id } = await answered(['No.', 'First.', 'First.', 'Second.'], rest)

    expect(await runtime.send(id, 'Second')).toMatchObject({ output: 'Second.', usage: { modelCalls: 4 } })
    expect(app.model.requests.at(-1).prompt[1].content).toEqual([{ type: 'text', text: 'First' }])
  })

  test('with an id is added once, and gives its own result ever after', async () => {
    const { runtime, app, id } = await answered(['One.', 'Two.', 'Three.'])
    const second = () => runtime.send(id, 'Second', { id: 'turn-2' })
    expect(await Promise.all([second(), second()])).toMatchObject([{ output: 'Two.' }, { output: 'Two.' }])
    await runtime.send(id, 'Third')
    expect((await second()).output).toBe('Two.')
    await expect(runtime.send(id, 'Other', { id: 'turn-2' })).rejects.toMatchObject({ code: 'task_mismatch' })
    app.model.assertDone()
  })

  test('is refused after an adoption, unless the app adopts each turn', async () => {
    const once = await answered(['One.'], { adopt: { run() {} } })
    await expect(once.runtime.send(once.id, 'More')).rejects.toMatchObject({ code: 'already_adopted' })

    const run = vi.fn()
    const each = await answered(['One.', 'Two.'], { adopt: { run }, adoptEachTurn: true })
    await each.runtime.send(each.id, 'More')
    expect(run.mock.calls.map(([{ content }]) => content)).toEqual(['One.', 'Two.'])
  })

  test('is refused in the middle of a turn, and after a cancel', async () => {
    const { runtime, id } = await answered([call('pay')], {}, { pay: { run() {}, approval: true } })
    await expect(runtime.send(id, 'More')).rejects.toMatchObject({ code: 'turn_unfinished' })
    await runtime.cancel(id)
    await expect(runtime.send(id, 'More')).rejects.toMatchObject({ code: 'run_cancelled' })
  })

  test('can follow a failure', async () => {
    const { runtime, id } = await answered([call('missing'), 'Two.'], { limits: { steps: 1 } })
    expect((await runtime.show(id)).status).toBe('failed')
    expect(await runtime.send(id, 'Just answer')).toMatchObject({ status: 'completed', output: 'Two.' })
  })
})

test('a summary is written with the task of an earlier turn in view', async () => {
  const summaries = []
  let steps = 0
  const script = ({ system, prompt }) => {
    if (system.includes('summary')) return `Summary ${summaries.push(JSON.stringify(prompt))}.`
    return steps++ % 20 === 0 ? 'Done.' : call('read')
  }
  const read = { effect: 'read', run: () => 'word '.repeat(200) }
  const runtime = await openRuntime()
  const { id } = await runtime.run(appOf(script, { read }, { context: { window: 4000 } }), {
    objective: 'Write the notes.',
    constraints: ['Never name a customer.'],
  })
  expect((await runtime.send(id, 'Now add more.')).status).toBe('completed')
  expect(summaries[0]).toContain('Never name a customer.')
})
