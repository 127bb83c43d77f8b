import { describe, expect, test, vi } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, clock, DAY, hang, stopInside, until } from './support.ts'

describe('a tree of traces', () => {
  const delegate = (...objectives) =>
    call('delegate_task', { tasks: objectives.map((objective) => ({ objective })) })

  /** Each task but a leaf delegates those that `below` names. A leaf calls `work`, and answers with its result. */
  function tree(below, work) {
    const script = ({ prompt, step }) => {
      const [objective] = prompt[1].content[0].text.split('\n')
      const results = prompt
        .filter(({ role }) => role === 'tool')
        .map(({ content }) => content[0].output.value)
      if (!below[objective]) return step ? results[0] : call('work', { objective })
      if (step === 0) return delegate(...below[objective])
      if (step > 1) return results[0]
      const tasks = new Set(results[0].match(/\bt\d+\b/g))
      return {
        calls: [...tasks].map((task) => ({ name: 'review_task', input: { task, decision: 'accept' } })),
      }
    }
    const roles = { main: { instructions: 'Work.', tools: ['work'], delegates: ['main'] } }
    return appOf(script, { work }, { roles })
  }

  // https://github.com/openai/openai-agents-js/issues/1147
  test('two children in one role, restored after a pause, each get their own answer', async () => {
    const store = await newStore()
    const app = tree({ Go: ['Oslo', 'Lima'] }, { approval: true, run: ({ objective }) => `did ${objective}` })
    const { id, pending } = await (await openRuntime({ store })).run(app, 'Go')
    const of = (objective) => pending.find(({ input }) => input.objective === objective)

    const later = await openRuntime({ store, applications: [app] })
    await later.approve(id, of('Lima').id)
    expect((await later.resume(id)).pending).toEqual([of('Oslo')])
    await later.deny(id, of('Oslo').id)
    expect((await later.resume(id)).output).toMatch(/t1 is done.*denied.*t2 is done.*did Lima/s)
  })

  // https://github.com/mastra-ai/mastra/issues/24780
  test('a cancel reaches a grandchild that is only on disk', async () => {
    const [store, run] = [await newStore(), vi.fn()]
    const app = tree({ Go: ['Child'], Child: ['Grandchild'] }, { approval: true, run })
    const { id, pending } = await (await openRuntime({ store })).run(app, 'Go')
    await (await openRuntime({ store })).cancel(id)

    const later = await openRuntime({ store, applications: [app] })
    await expect(later.approve(id, pending[0].id)).rejects.toMatchObject({ code: 'not_pending' })
    expect((await later.resume(id)).status).toBe('cancelled')
    expect((await later.show(id)).traces.map(({ status }) => status)).toEqual(Array(3).fill('cancelled'))
    expect(run).not.toHaveBeenCalled()
  })

  test.each([
    ['stop', 'stopped'],
    ['cancel', 'cancelled'],
  ])('%s aborts the calls of every descendant', async (verb, status) => {
    const [runtime, run] = [await openRuntime(), vi.fn(hang)]
    const app = tree({ Go: ['Child', 'Leaf'], Child: ['Grandchild'] }, { effect: 'read', run })
    const { id, result } = runtime.start(app, 'Go')
    await until(() => run.mock.calls.length === 2)

    expect((await runtime[verb](id)).status).toBe(status)
    expect((await result).status).toBe(status)
    expect(run.mock.calls.map(([, { signal }]) => signal.aborted)).toEqual([true, true])
  })

  test('one step limit covers the whole tree', async () => {
    const app = tree({ Go: [...'abcdefgh'] }, { effect: 'read', run: () => 'done' })
    const result = await (await openRuntime()).run(app, 'Go', { limits: { steps: 5 } })
    expect(result).toMatchObject({ error: { code: 'limit_exceeded' }, usage: { modelCalls: 5 } })
  })
})

// https://github.com/langchain-ai/langgraph/issues/7417
test('a long tool call keeps its run', async () => {
  const [store, time, run] = [await newStore(), clock(), vi.fn(hang)]
  const app = appOf([call('build')], { build: { effect: 'idempotent', run } })
  const { id } = (await openRuntime({ store })).start(app, 'Go')
  await until(() => run.mock.calls.length)
  time.skip(DAY)
  expect((await (await openRuntime({ store, now: time.now })).run(app, 'Go', { id })).status).toBe('running')
  expect(run).toHaveBeenCalledOnce()
})

test.each([
  ['a model', (never) => appOf(never)],
  ['a tool', (run) => appOf([call('pay')], { pay: { run } })],
  ['an approval predicate', (approval) => appOf([call('pay')], { pay: { approval, run() {} } })],
])('a stop does not wait for %s that ignores it', async (_, appWith) => {
  const never = vi.fn(() => new Promise(() => {}))
  expect((await stopInside(never, await openRuntime(), appWith(never))).status).toBe('stopped')
})

test('no effect begins after a cancel, even one that the owner has not yet seen', async () => {
  const [store, run] = [await newStore(), vi.fn()]
  const other = await openRuntime({ store })
  const cancel = vi.fn(() => other.cancel('job'))
  // The predicate is the last of the app's code to run before the intent.
  const approval = async () => {
    cancel()
    await until(async () => (await eventsOf(other, 'job', 'run.cancelled')).length)
    return false
  }
  const app = appOf([call('pay')], { pay: { run, approval } })
  const result = await (await openRuntime({ store })).run(app, 'Go', { id: 'job' })
  expect([result, await cancel.mock.results[0].value]).toMatchObject(
    Array(2).fill({ status: 'cancelled', pending: [] }),
  )
  expect(run).not.toHaveBeenCalled()
})

test('a signal, a listener that throws, and closing the runtime each stop a run that can be resumed', async () => {
  const store = await newStore()
  const [runtime, app] = [await openRuntime({ store }), appOf(['Done.'])]
  const onEvent = () => {
    throw new Error('Broken listener')
  }
  const results = [
    await runtime.run(app, 'Go', { signal: AbortSignal.abort() }),
    await runtime.run(app, 'Go', { onEvent }),
    (await Promise.all([runtime.run(app, 'Go'), runtime.close()]))[0],
  ]
  await expect(runtime.run(app, 'Go')).rejects.toMatchObject({ code: 'runtime_closed' })

  const later = await openRuntime({ store, applications: [app] })
  for (const { id, status } of results) {
    expect([status, (await later.resume(id)).status]).toEqual(['stopped', 'completed'])
  }
})

test('a completed run can be neither stopped nor cancelled', async () => {
  const runtime = await openRuntime()
  const { id } = await runtime.run(appOf(['Done.']), 'Go')
  expect((await runtime.stop(id)).status).toBe('completed')
  await expect(runtime.cancel(id)).rejects.toMatchObject({ code: 'run_completed' })
})

test('the same id again, detached, queues a stopped run, and queues it once', async () => {
  const runtime = await openRuntime()
  const app = appOf(['Done.'])
  const detach = () => runtime.run(app, 'Go', { id: 'one', detach: true })
  await detach()
  await runtime.stop('one')
  expect([await detach(), await detach()]).toMatchObject([{ status: 'queued' }, { status: 'queued' }])
  expect((await eventsOf(runtime, 'one')).filter(({ type }) => type === 'run.queued')).toHaveLength(1)
})
