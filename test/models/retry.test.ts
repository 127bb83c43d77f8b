import { getEventListeners } from 'node:events'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { resolveModel } from '../../src/models/resolve.ts'
import { ask, failureOf, question, retry, served } from './support.ts'

const NOW = Date.parse('2030-01-01T00:00:00Z')
const dry = [{ type: 'text', text: 'Dry' }]

test.each([
  { text: 'Rai', cut: true },
  { text: 'Rai', cut: 'reset' },
  { status: 408 },
  { status: 429 },
  { status: 500 },
  { status: 502, body: '<h1>Bad gateway</h1>' },
] as const)('retries after %o, and keeps nothing of it', async (fault) => {
  const progress = []
  const { model } = await served([[fault, 'Dry']])
  expect((await ask(model, {}, progress)).content).toEqual(dry)
  expect(progress.slice(-2)).toMatchObject([{ type: 'model.retrying' }, { type: 'text.delta', text: 'Dry' }])
})

test('backs off with jitter up to a cap, then stops with the cause', async () => {
  const options = { retry: { attempts: 5, baseDelay: 8, maxDelay: 32 }, random: () => 0.5 }
  const { model, server } = await served([new Error('Out of memory')], options)
  const progress = []
  expect(await failureOf(ask(model, {}, progress))).toMatchObject({
    code: 'model_unavailable',
    message: 'The model small failed (HTTP 500): Out of memory. Tried 5 times.',
  })
  expect(progress.map(({ wait }) => wait)).toEqual([6, 12, 24, 24])
  expect(server.requests).toHaveLength(5)
})

// https://github.com/vercel/ai/issues/7247
test.each([
  [{ 'retry-after': '90' }, 90_000],
  [{ 'retry-after': 'Tue, 01 Jan 2030 00:02:00 GMT' }, 120_000],
  [{ 'retry-after': '100', 'retry-after-ms': '99500' }, 99_500],
  [{ 'retry-after': 'Mon, 31 Dec 2029 00:00:00 GMT' }, 50_000],
  [{ 'retry-after': 'soon' }, 50_000],
  [{ 'retry-after': '-5' }, 50_000],
])('on %o it waits %i ms, and the wait can be cancelled', async (headers, expected) => {
  const options = { now: () => NOW, random: () => 0, retry: { baseDelay: 100_000, maxDelay: 100_000 } }
  const { model, server } = await served([{ status: 429, headers }], options)
  const controller = new AbortController()
  const waits = []
  const asking = model.ask({ prompt: question }, controller.signal, ({ wait }) => {
    waits.push(wait)
    setTimeout(() => controller.abort('enough'), 20)
  })
  await expect(asking).rejects.toBe('enough')
  expect([waits, server.requests.length]).toEqual([[expected], 1])
})

test('an absurd wait stops at once, and says so', async () => {
  const { model } = await served([{ status: 429, headers: { 'retry-after': '86400' } }])
  await expect(ask(model)).rejects.toMatchObject({
    code: 'model_unavailable',
    message: expect.stringContaining('86400 s'),
  })
})

test.each([
  [403, 'Forbidden', 'model_auth'],
  [400, 'request (12021 tokens) exceeds the available context size (8192 tokens)', 'context_overflow'],
  [413, 'Too big', 'context_overflow'],
  [404, 'No such model', 'model_rejected'],
])('HTTP %i "%s" is %s, with no retry', async (status, message, code) => {
  for (const body of [{ error: { message } }, { detail: message }, message]) {
    const { model, server } = await served([{ status, body }])
    await expect(ask(model)).rejects.toMatchObject({ code, message: expect.stringContaining(message) })
    expect(server.requests).toHaveLength(1)
  }
})

test('a server that is down is retried, and named', async () => {
  const { model, server } = await served([])
  await server.close()
  await expect(ask(model)).rejects.toMatchObject({
    code: 'model_unavailable',
    message: expect.stringMatching(/ECONNREFUSED.*3 times/),
  })
})

test.each([{ text: 'Rai', cut: 'hang' }, { delay: 600_000 }] as const)(
  'a silence times out: %o',
  async (turn) => {
    const { model } = await served([turn], { retry: { ...retry, idleTimeout: 30 } })
    await expect(ask(model)).rejects.toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('Nothing arrived'),
    })
  },
)

test('a slow stream that keeps coming does not time out', async () => {
  let sent = 0
  const stream = new ReadableStream({
    async pull(controller) {
      await new Promise((resolve) => setTimeout(resolve, 5))
      if (sent++ < 40) return controller.enqueue({ type: 'text-delta', id: '0', delta: '.' })
      controller.enqueue({ type: 'finish', finishReason: { unified: 'stop' } })
      controller.close()
    },
  })
  const source = { ...scriptedModel([]), doStream: async () => ({ stream }) }
  const model = await resolveModel(source, { env: {}, retry: { attempts: 1, idleTimeout: 100 } })
  expect((await ask(model)).content).toEqual([{ type: 'text', text: '.'.repeat(40) }])
})

test('an abort ends the call and reaches the model, even one that ignores it', async () => {
  const controller = new AbortController()
  let given: AbortSignal
  const doStream = (options) => {
    given = { ...options }.abortSignal
    controller.abort('enough')
    return new Promise<never>(() => {})
  }
  const model = await resolveModel({ ...scriptedModel([]), doStream }, { env: {} })
  await expect(model.ask({ prompt: question }, controller.signal)).rejects.toBe('enough')
  expect(given.aborted).toBe(true)
})

test('nothing is sent once aborted, and no listener outlives a call', async () => {
  const source = scriptedModel([{ text: 'Dry', delay: 30 }])
  const model = await resolveModel(source, { env: {} })
  await expect(model.ask({ prompt: question }, AbortSignal.abort('enough'))).rejects.toBe('enough')
  expect(source.requests).toEqual([])
  const { signal } = new AbortController()
  await model.ask({ prompt: question }, signal)
  expect(getEventListeners(signal, 'abort')).toEqual([])
})
