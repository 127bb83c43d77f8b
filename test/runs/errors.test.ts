import { PawlError } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { call, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, operationsOf, resultsSeen } from './support.ts'

const failsOnce = (error = new Error('The receipt could not be sent.')) =>
  vi.fn(() => 'paid').mockRejectedValueOnce(error)
const pay = (order = 'A') => call('pay', { order, amount: 5 })

async function outcome(tool, turns = [pay(), pay()], options = {}) {
  const [runtime, app] = [await openRuntime(options), appOf([...turns, 'Done.'], { pay: tool })]
  return { runtime, app, ...(await runtime.run(app, 'Go')) }
}

describe('a write that throws', () => {
  test.each([
    ['a function', (run) => ({ run })],
    ['an AI SDK tool', (execute) => ({ inputSchema: z.looseObject({}), execute })],
  ])('is not performed again when the model repeats it: %s', async (_, toolOf) => {
    const run = failsOnce()
    const { app, pending } = await outcome(toolOf(run), [pay(), call('pay', { amount: 5, order: 'A' })])
    expect(resultsSeen(app)).toEqual([
      { type: 'error-text', value: expect.stringContaining('may have taken') },
    ])
    expect(pending).toMatchObject([{ kind: 'outcome_unknown', reason: expect.stringContaining('receipt') }])
    expect(run).toHaveBeenCalledOnce()
  })

  test.each([
    [{ done: true, result: 'paid' }, 2],
    [{ done: false }, 3],
  ])('is out of doubt once settled as %o, in another process too', async (settlement, attempts) => {
    const [run, store] = [failsOnce(), await newStore()]
    const { id, app, pending } = await outcome({ run }, [pay(), pay(), pay()], { store })
    expect(pending[0].operationId).toBe(operationsOf(run)[0])

    const runtime = await openRuntime({ store, applications: [app] })
    await runtime.settle(id, pending[0].id, settlement)
    expect((await runtime.resume(id)).status).toBe('completed')
    expect(run).toHaveBeenCalledTimes(attempts)
  })

  test('can be called with mended arguments', async () => {
    const run = failsOnce(new Error('There is no order A.'))
    expect((await outcome({ run }, [pay(), pay('B')])).status).toBe('completed')
    expect(run).toHaveBeenCalledTimes(2)
  })

  test.each([
    new TypeError("Cannot read properties of undefined (reading 'id')"),
    new SyntaxError('Bad JSON'),
  ])('is unknown at once if its code broke: %s', async (error) => {
    const { pending, usage } = await outcome({ run: failsOnce(error) })
    expect([pending[0].kind, usage.modelCalls]).toEqual(['outcome_unknown', 1])
  })
})

test('an idempotent call that throws is repeated under the same id, and a later one has its own', async () => {
  const run = failsOnce()
  expect((await outcome({ run, effect: 'idempotent' }, [pay(), pay(), pay()])).status).toBe('completed')
  const [first, second, third] = operationsOf(run)
  expect([second === first, third === first]).toEqual([true, false])
})

describe('a refusal', () => {
  const refusal = new PawlError('refused', 'The till is closed.')

  test('reaches the model as it is, and the call can be made again', async () => {
    const { app } = await outcome({ run: failsOnce(refusal) })
    expect(resultsSeen(app).map(({ value }) => value)).toEqual(['The till is closed.', 'paid'])
  })

  test.each([
    [75, 'completed'],
    [1, 'waiting'],
  ])('is exit code 75 from a command: twice %i leaves the run %s', async (code, status) => {
    expect((await outcome({ command: ['sh', '-c', `exit ${code}`] })).status).toBe(status)
  })

  test('is no rewind barrier', async () => {
    const { runtime, id } = await outcome({ run: failsOnce(refusal) }, [pay()])
    expect((await runtime.rewind(id, { to: 2 })).status).toBe('stopped')
  })

  test('lets a resume try an adoption again', async () => {
    const runtime = await openRuntime()
    const { id, error } = await runtime.run(
      appOf(['Notes.'], {}, { adopt: { run: failsOnce(refusal) } }),
      'Go',
    )
    expect([error.code, (await runtime.resume(id)).status]).toEqual(['adoption_failed', 'completed'])
  })
})

test("an idempotent call that is under way keeps its id when another trace's same call fails", async () => {
  let fail
  const failed = new Promise((resolve) => {
    fail = resolve
  })
  const run = vi
    .fn(() => 'paid')
    .mockImplementationOnce(() =>
      failed.then(() => Promise.reject(Object.assign(new Error('Lost'), { status: 504 }))),
    )
    .mockRejectedValueOnce(new Error('No.'))
  const tasks = [{ objective: 'One' }, { objective: 'Two' }]
  const app = appOf([call('delegate_task', { tasks })], { pay: { run, effect: 'idempotent' } })
  app.roles = {
    main: { instructions: 'Lead.', delegates: ['payer'] },
    payer: { instructions: 'Pay.', tools: ['pay'], model: scriptedModel([pay(), 'Done.']) },
  }
  await (await openRuntime()).run(app, 'Go', { onEvent: ({ type }) => type === 'tool.finished' && fail() })
  const [first, other, retried] = operationsOf(run)
  expect([retried === first, other === first]).toEqual([true, false])
})
