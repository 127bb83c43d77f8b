import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { replyText, userMessage } from '../../src/core/messages.ts'
import { resolveModel } from '../../src/models/resolve.ts'
import { appOf, resultsSeen, serve } from '../runs/support.ts'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { ask, chunk, provided, served, sse } from './support.ts'

const CLAUDE = 'anthropic/claude-sonnet-4-5'
const claudeSays = (stop_reason, usage = {}) =>
  sse([
    { type: 'message_start', message: { id: 'm', usage: { input_tokens: 5, ...usage } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Dry.' } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 7 } },
    { type: 'message_stop' },
  ])
const gptSays = (...messages) =>
  sse([
    ...messages.flatMap(([phase, delta], output_index) => {
      const item = { type: 'message', id: `msg_${output_index}`, phase }
      return [
        { type: 'response.output_item.added', output_index, item },
        { type: 'response.output_text.delta', output_index, item_id: item.id, delta },
        { type: 'response.output_item.done', output_index, item },
      ]
    }),
    { type: 'response.completed', response: { usage: { input_tokens: 20, output_tokens: 7 } } },
  ])
const DRY = sse([chunk({ content: 'Dry.' }, 'stop')])

describe('OpenAI', () => {
  test('is told that tools are not strict, so optional arguments stay optional', async () => {
    const { model, requests } = await provided('openai/gpt-5', [gptSays(['final_answer', 'Dry.'])])
    await ask(model)
    expect(requests[0].body.tools).toMatchObject([{ name: 'weather', strict: false }])
  })

  test('has its commentary left out of the answer', async () => {
    const says = gptSays(['commentary', 'Let me think.'], ['final_answer', 'Dry.'])
    const { content } = await ask((await provided('openai/gpt-5', [says])).model)
    expect([content.length, replyText(content)]).toEqual([2, 'Dry.'])
  })

  test('states its wait in words, within a stream', async () => {
    const error = { code: 'rate_limit_exceeded', message: 'Rate limit reached. Please try again in 900.5s.' }
    const { model } = await provided('openai/gpt-5', [
      sse([{ type: 'error', sequence_number: 0, error: { ...error, type: 'tokens' } }]),
    ])
    await expect(ask(model)).rejects.toThrow('a wait of 901 s')
  })
})

describe('Anthropic', () => {
  test('gives no answer with a turn that it paused', async () => {
    expect((await ask((await provided(CLAUDE, [claudeSays('pause_turn')])).model)).finish).toBe('length')
  })

  test('charges a quarter more for the tokens that it wrote to its cache', async () => {
    const url = await serve(() => claudeSays('end_turn', { cache_creation_input_tokens: 100 }).body)
    const runtime = await openRuntime({ env: { ANTHROPIC_API_KEY: 'none', ANTHROPIC_BASE_URL: url } })
    const app = appOf([], {}, { model: CLAUDE, prices: { [CLAUDE]: { input: 1e6, output: 0 } } })
    expect((await runtime.run(app, 'Go')).usage).toMatchObject({ inputTokens: 105, cost: 130 })
  })

  test('is not asked again after it calls a request invalid within a 200', async () => {
    const invalid = { type: 'error', error: { type: 'invalid_request_error', message: 'No.' } }
    const { model } = await provided(CLAUDE, [sse([invalid])])
    await expect(ask(model)).rejects.toMatchObject({ code: 'model_rejected' })
  })

  test('gets an object for a schema that is a union', async () => {
    const branch = (kind) => ({
      type: 'object',
      properties: { kind: { const: kind }, [kind]: { type: 'string' } },
    })
    const tools = [{ type: 'function', name: 'find', inputSchema: { oneOf: [branch('id'), branch('name')] } }]
    const { model, requests } = await provided(CLAUDE, [claudeSays('end_turn')])
    await ask(model, { tools })
    expect(requests[0].body.tools[0].input_schema).toEqual({
      type: 'object',
      description: expect.stringContaining('oneOf'),
      properties: {
        kind: { anyOf: [{ const: 'id' }, { const: 'name' }] },
        id: { type: 'string' },
        name: { type: 'string' },
      },
    })
  })
})

test('a call is held to the union that its model was not shown', async () => {
  const [runtime, run] = [await openRuntime(), vi.fn()]
  const input = z.union([z.object({ id: z.string() }), z.object({ name: z.string() })])
  const app = appOf([call('find'), 'Done.'], { find: { input, run } })
  await runtime.run(app, 'Go')
  expect(resultsSeen(app)).toMatchObject([{ value: expect.stringContaining('not valid') }])
})

test('DeepSeek gives no answer about a PDF that its package left out', async () => {
  const { model } = await provided('deepseek/deepseek-chat', [DRY])
  const prompt = [
    { role: 'user', content: [{ type: 'file', mediaType: 'application/pdf', data: 'JVBERg==' }] },
  ]
  await expect(ask(model, { prompt })).rejects.toMatchObject({
    hint: expect.stringContaining('context.files'),
  })
})

test.each([
  'input length and `max_tokens` exceed context limit: 188059 + 32000 > 200000',
  'The number of tokens to keep from the initial prompt is greater than the context length',
  'prompt token count of 130000 exceeds the limit of 128000',
  'invalid params, context window exceeds limit',
  'Your request exceeded model token limit: 262144',
])('"%s" is an overflow', async (message) => {
  const { model } = await served([{ status: 400, body: { error: { message } } }])
  await expect(ask(model)).rejects.toMatchObject({ code: 'context_overflow' })
})

test.each([
  [429, {}, { type: 'invalid_request_error', message: 'Rate limit reached' }, 3],
  [500, {}, { type: 'internal_error', code: 'invalid_request_error', message: 'Oops' }, 3],
  [
    429,
    {},
    { message: 'Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 31538.' },
    1,
  ],
  [500, { 'x-should-retry': 'false' }, { message: 'No' }, 1],
  [400, { 'x-should-retry': 'true' }, { message: 'Again' }, 3],
])('after HTTP %i %o %o, a request is sent %i times in all', async (status, headers, error, times) => {
  const { model, server } = await served([{ status, headers, body: { error } }])
  await expect(ask(model)).rejects.toThrow(error.message)
  expect(server.requests).toHaveLength(times)
})

test('a server that cuts replies off where its window ends has the history compacted', async () => {
  let pages = 0
  const model = scriptedModel(({ system, prompt }) => {
    const input = Math.ceil(JSON.stringify(prompt).length / 4)
    if (system.includes('summary')) return 'Ten pages are read.'
    const turn = pages++ < 10 ? call('page') : { text: 'Done.' }
    const isFull = input > 2700
    return {
      ...turn,
      ...(isFull && { finish: 'length' }),
      usage: { input, output: isFull ? 3300 - input : 5 },
    }
  })
  const runtime = await openRuntime()
  const tools = { page: { effect: 'read', run: () => 'word '.repeat(200) } }
  const { id, status } = await runtime.run(appOf([], tools, { model }), 'Go')
  expect([status, (await eventsOf(runtime, id, 'context.compacted')).length]).toEqual(['completed', 1])
})

test('Ollama is not believed about a prompt that is over the window that it reports', async () => {
  const server = createServer(async (request, response) => {
    if (request.url === '/api/ps') {
      return response.end(JSON.stringify({ models: [{ name: 'small:latest', context_length: 512 }] }))
    }
    await json(request)
    const { headers, body } = sse([
      { ...chunk({ content: 'Dry.' }, 'stop'), system_fingerprint: 'fp_ollama' },
    ])
    response.writeHead(200, headers).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const model = await resolveModel('small', {
    baseUrl: `http://127.0.0.1:${server.address().port}/v1`,
    env: {},
  })

  expect((await ask(model)).finish).toBe('complete')
  await expect(ask(model, { prompt: [userMessage('word '.repeat(600))] })).rejects.toMatchObject({
    code: 'context_overflow',
    message: expect.stringContaining('512 tokens'),
  })
})
