import { setImmediate as tick } from 'node:timers/promises'
import { jsonSchema, tool as sdkTool } from 'ai'
import { scriptedModel, startModelServer } from 'pawl-agent/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOf, calls, resultsSeen } from './support.ts'

const input = z.object({ amount: z.number() })
const error = (pattern) => ({ type: 'error-text', value: expect.stringMatching(pattern) })
const runOf = async (app) => (await openRuntime()).run(app, 'Go')

describe('calls', () => {
  test('unknown tools, tools of other roles and bad arguments go back to the model', async () => {
    const run = vi.fn()
    const script = [calls('constructor', 'secret', ['pay', { amount: 'all' }], ['pay', '[]']), 'Sorry.']
    const app = { ...appOf(script, { pay: { input, run } }), tools: { pay: { input, run }, secret: { run } } }
    expect((await runOf(app)).output).toBe('Sorry.')
    expect(resultsSeen(app)).toEqual([/choices: pay\./, /no tool "secret"/, /amount/, /object/].map(error))
    expect(run).not.toHaveBeenCalled()
  })

  test.each([
    ['read', 'a b /b /a'],
    ['write', 'a /a b /b'],
  ])('a read and a %s run as "%s", and their results keep the order of the calls', async (effect, order) => {
    const log = []
    const logging = (name, ticks) => async () => {
      log.push(name)
      for (let count = 0; count < ticks; count++) await tick()
      log.push(`/${name}`)
      return name
    }
    const tools = { a: { effect: 'read', run: logging('a', 5) }, b: { effect, run: logging('b', 1) } }
    const app = appOf([calls('a', 'b'), 'Done.'], tools)
    await runOf(app)
    expect(log.join(' ')).toBe(order)
    expect(resultsSeen(app)).toMatchObject([{ value: 'a' }, { value: 'b' }])
  })

  test.each([
    [new Error(), /\S/],
    [{ message: 'Row not found', code: 'PGRST116' }, /Row not found/],
    ['plain text', /plain text/],
  ])('what a tool throws reaches the model in words (%#)', async (thrown, words) => {
    const app = appOf([call('find'), 'Sorry.'], { find: { run: () => Promise.reject(thrown) } })
    await runOf(app)
    expect(resultsSeen(app)).toEqual([error(words)])
  })

  test('a write whose result is not JSON is still reported as having happened', async () => {
    const app = appOf([call('pay'), 'Done.'], { pay: { run: () => ({ amount: 5n }) } })
    await runOf(app)
    expect(resultsSeen(app)).toEqual([{ type: 'text', value: expect.stringContaining('succeeded') }])
  })

  test.each([input, jsonSchema({ type: 'object' })])(
    'an AI SDK tool works as a write (%#)',
    async (inputSchema) => {
      const execute = vi.fn(({ amount }) => ({ paid: amount }))
      const pay = sdkTool({ description: 'Pay', inputSchema, execute, needsApproval: true })
      const [runtime, app] = [await openRuntime(), appOf([call('pay', { amount: 5 }), 'Done.'], { pay })]
      const { id, pending } = await runtime.run(app, 'Go')
      await runtime.approve(id, pending[0].id)
      await runtime.resume(id)

      expect(resultsSeen(app)).toEqual([{ type: 'json', value: { paid: 5 } }])
      const [{ effect, operation }] = await eventsOf(runtime, id, 'effect.started')
      expect([effect, operation]).toEqual(['write', execute.mock.calls[0][1].toolCallId])
    },
  )
})

describe('replies', () => {
  test('one that was cut off is no answer, and none of its calls run', async () => {
    const run = vi.fn()
    const replies = [{ text: 'The ans', finish: 'length' }, { ...call('pay'), finish: 'length' }, 'Short.']
    const result = await runOf(appOf(() => replies.shift(), { pay: { run } }))
    expect(result).toMatchObject({ output: 'Short.', usage: { modelCalls: 3, toolCalls: 0 } })
    expect(run).not.toHaveBeenCalled()
  })

  test.each([
    ['reply_cut_off', { text: 'The ans', finish: 'length' }, 3],
    ['reply_empty', { text: ' ' }, 3],
    ['model_refused', { text: 'I', finish: 'content-filter' }, 1],
  ])('unusable ones fail the run with %s', async (code, reply, modelCalls) => {
    expect(await runOf(appOf([reply]))).toMatchObject({
      output: null,
      error: { code },
      usage: { modelCalls },
    })
  })

  test('a V4 model object drives a run', async () => {
    const model = { ...scriptedModel([call('pay'), 'Done.']), specificationVersion: 'v4' }
    const app = appOf([], { pay: { run: () => 'paid' } }, { model })
    expect((await runOf(app)).output).toBe('Done.')
    expect(resultsSeen(app)).toEqual([{ type: 'text', value: 'paid' }])
  })

  test('a handle streams deltas, and the same stored events that a reader gets later', async () => {
    const runtime = await openRuntime()
    const handle = runtime.start(appOf([call('pay'), 'Done.'], { pay: { run() {} } }), 'Go')
    const heard = []
    for await (const event of handle) heard.push(event)
    expect(heard.filter(({ seq }) => !seq)).toMatchObject([{ type: 'text.delta', text: 'Done.' }])
    expect(heard.filter(({ seq }) => seq)).toEqual(await eventsOf(runtime, handle.id))
  })
})

describe('over HTTP', () => {
  async function served(script, tool = {}) {
    const [server, store, run] = [await startModelServer(script), await newStore(), vi.fn(() => 'paid')]
    onTestFinished(server.close)
    const app = appOf([], { pay: { input, run, ...tool } }, { model: 'small' })
    const open = () => openRuntime({ store, applications: [app], retry: { attempts: 3, baseDelay: 1 } })
    const result = await (await open()).run(app, 'Go', { baseUrl: server.url })
    return { ...result, requests: server.requests, run, open }
  }

  // https://github.com/vllm-project/vllm/issues/53269
  test('arguments that the token cap cut off run nothing, though the reply ends as a tool call', async () => {
    const { output, requests, run } = await served([
      calls(['pay', { amount: 1 }], ['pay', '{"amo']),
      'Sorry.',
    ])
    expect(output).toBe('Sorry.')
    expect(run).not.toHaveBeenCalled()
    expect(requests[1].body.messages.at(-1).content).toContain('cut off')
    for (const sent of requests[1].body.messages[2].tool_calls) JSON.parse(sent.function.arguments)
  })

  test.each([true, 'reset'])('a stream that is cut (%s) is discarded, with its calls', async (cut) => {
    const { output, run } = await served([
      [{ ...call('pay', { amount: 1 }), cut }, { text: 'Ha', cut }, 'Whole.'],
    ])
    expect(output).toBe('Whole.')
    expect(run).not.toHaveBeenCalled()
  })

  test.each([
    ['model_unavailable', Array(3).fill({ status: 503 })],
    ['model_auth', [{ status: 401 }]],
  ])('%s stops the run, which resumes where it was', async (code, faults) => {
    const { id, run, open, ...result } = await served([call('pay', { amount: 1 }), [...faults, 'Paid.']])
    expect(result).toMatchObject({ status: 'stopped', error: { code } })
    expect((await (await open()).resume(id)).output).toBe('Paid.')
    expect(run).toHaveBeenCalledOnce()
  })

  test('each request begins with the last, byte for byte, across a restart and a follow-up', async () => {
    const script = [call('pay', { z: 1, amount: 1 }), call('pay', { amount: 2 }), 'Paid.', 'Welcome.']
    const { id, pending, requests, open } = await served(script, { approval: ({ amount }) => amount > 1 })
    await (await open()).approve(id, pending[0].id, { input: { amount: 3 } })
    await (await open()).resume(id)
    await (await open()).send(id, 'Thanks')

    const texts = requests.map(({ body: { messages, ...rest } }) => JSON.stringify([rest, ...messages]))
    expect(texts).toHaveLength(4)
    texts.reduce((last, next) => {
      expect(next.slice(0, last.length)).toBe(`${last.slice(0, -1)},`)
      return next
    })
  })
})
