import { ApplicationRuntime } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test, vi } from 'vitest'
import { call, openRuntime } from '../support/runtime.ts'

const appWith = (pay) => ({
  id: 'shop',
  version: '1',
  model: scriptedModel([call('pay', { cents: 900 }), 'Paid.']),
  roles: { clerk: { instructions: 'Help.', tools: ['pay'] } },
  tools: { pay },
})

test('a misspelt id starts no second run', async () => {
  const [runtime, run] = [await openRuntime(), vi.fn()]
  const app = appWith({ run })
  await expect(runtime.run(app, 'Pay.', { runId: 'a' })).rejects.toThrow(/"runId". Valid choices: id/)
  await expect(runtime.run(app, 'Pay.', 'a')).rejects.toMatchObject({ code: 'invalid_argument' })
  await expect(runtime.start(app, 'Pay.', { runId: 'a' }).result).rejects.toThrow(/"runId"/)
  expect([await runtime.list(), run.mock.calls]).toEqual([[], []])
})

test('misspelt new arguments do not approve the old ones', async () => {
  const runtime = await openRuntime()
  const { id, pending } = await runtime.run(appWith({ approval: true, run() {} }), 'Pay.')
  await expect(runtime.approve(id, pending[0].id, { cents: 100 })).rejects.toThrow(/Valid choices: input/)
  expect((await runtime.show(id)).pending).toEqual(pending)
})

test.each(['other.db', { path: 'other.db' }])('%j does not open the default store', async (options) => {
  await expect(ApplicationRuntime.open(options)).rejects.toThrow(/Valid choices: store/)
})
