import { fileURLToPath } from 'node:url'
import { describe, expect, test, vi } from 'vitest'
import { modelServer, PLAIN_APP, project, scriptedApp } from '../cli/pawl.ts'
import { appOf } from '../runs/support.ts'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { failure } from './support.ts'

const MCP_SERVER = fileURLToPath(new URL('../mcp/fixtures/server.mjs', import.meta.url))
const timeout = 1000

/** Code that ignores its signal and never returns, the first time that it is called. */
function hangsOnce(result) {
  let calls = 0
  return () => (calls++ ? result : new Promise(() => {}))
}

const unknown = (name, words) => [{ kind: 'outcome_unknown', name, reason: expect.stringMatching(words) }]

test.each([
  [
    'write',
    () => ({ tools: { pay: { run: hangsOnce('paid'), timeout } } }),
    unknown('pay', /timed out after/),
  ],
  [
    'lookup',
    () => ({
      tools: {
        pay: { run: vi.fn().mockRejectedValueOnce(new Error('Oops.')), lookup: hangsOnce('paid'), timeout },
      },
    }),
    unknown('pay', /lookup timed out/),
  ],
  ['adoption', () => ({ adopt: { run: hangsOnce('sent'), timeout } }), unknown('adopt', /timed out after/)],
])('a hung %s waits for a person, who is told why, and the run then goes on', async (_, parts, expected) => {
  const app = appOf([call('pay'), 'Done.'], { pay: { run() {} } }, parts())
  const runtime = await openRuntime()
  const { id, pending } = await runtime.run(app, 'Go')
  expect(pending).toMatchObject(expected)
  await runtime.settle(id, pending[0].id, { done: false })
  expect((await runtime.resume(id)).output).toBe('Done.')
})

test('a hung check passes nothing, and the run goes on once it answers', async () => {
  const checks = [{ id: 'slow', fn: hangsOnce(true), timeout }]
  const runtime = await openRuntime()
  const { id, error } = await runtime.run(
    appOf(['One.', 'Two.'], {}, { checks, limits: { repairs: 0 } }),
    'Go',
  )
  expect(error).toMatchObject(failure('validation_failed', /"slow".*timed out after 1000 ms/))
  expect((await runtime.resume(id, { limits: { repairs: 1 } })).status).toBe('completed')
})

test.each([
  ['before its first byte', { text: 'Late.', delay: 3_600_000 }],
  ['in mid-reply', { text: 'Hal', cut: 'hang' }],
])('a stream that hangs %s stops the run by name, and none of it is kept', async (_, hung) => {
  let turn = hung
  const [server, store] = [await modelServer(() => turn), await newStore()]
  const options = { store, model: 'm', baseUrl: server.url, applications: [appOf([])] }
  const retry = { attempts: 2, baseDelay: 1, idleTimeout: timeout }
  const { id, status, error } = await (await openRuntime({ ...options, retry })).run(appOf([]), 'Go')
  expect([status, error]).toMatchObject(['stopped', failure('model_unavailable', /Nothing arrived for 1 s/)])

  turn = 'Done.'
  const runtime = await openRuntime(options)
  expect(await eventsOf(runtime, id, 'model.replied')).toEqual([])
  expect((await runtime.resume(id)).output).toBe('Done.')
})

describe('the command', () => {
  const roles = { tools: ['pay'] }
  test.each([
    [
      'a tool',
      `tools: { pay: { timeout: 1000, run: () => new Promise(() => setInterval(() => {}, 9)) } }`,
      'pay',
    ],
    ['a program', `tools: { pay: { timeout: 1000, command: ['sh', '-c', 'sleep 600 & wait'] } }`, 'pay'],
    [
      'an MCP server',
      `mcp: { pay: { timeout: 1000, command: ${JSON.stringify([process.execPath, MCP_SERVER])} } }`,
      'pay_hangs',
    ],
  ])('ends, and says so, when %s hangs', async (_, parts, name) => {
    const { pawl } = project({ 'app.mjs': scriptedApp([call(name)], parts, roles) })
    const { exit, json } = await pawl('run', 'app.mjs', 'Go', '--json')
    expect([exit, json.pending]).toMatchObject([3, unknown(name, /timed out after 1000 ms/)])
  })

  test('ends at its time limit when a stream hangs, and goes on under a higher one', async () => {
    let turn: object = { text: 'Hal', cut: 'hang' }
    const server = await modelServer(() => turn)
    const { pawl } = project({ 'app.yaml': PLAIN_APP }, { PAWL_MODEL: 'm', PAWL_BASE_URL: server.url })
    const { json } = await pawl('run', 'app.yaml', 'Go', '--id', 'r', '--limit', 'time=500', '--json')
    expect(json.error).toMatchObject(failure('limit_exceeded', /time limit/))
    turn = { text: 'Done.' }
    expect((await pawl('resume', 'r', '--limit', 'time=600000')).stdout).toBe('Done.\n')
  })
})
