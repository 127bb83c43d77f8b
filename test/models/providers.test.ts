import { describe, expect, test } from 'vitest'
import { ask, chunk, continued, failureOf, KEY, provided, question, sse } from './support.ts'

const THOUGHT = ' Oslo — I should look.\n'
const ARGUMENTS = '{"city":"Oslo"}'

const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: 'content_block_start', index, content_block },
  ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
  { type: 'content_block_stop', index },
]
const anthropicMessage = (blocks: object[], stop_reason: string) => [
  { type: 'message_start', message: { id: 'm', usage: { input_tokens: 5, cache_read_input_tokens: 15 } } },
  ...blocks,
  { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 7 } },
  { type: 'message_stop' },
]
const anthropicCall = (partial_json: string) =>
  block(
    4,
    { type: 'tool_use', id: 'toolu_1', name: 'weather', input: {} },
    { type: 'input_json_delta', partial_json },
  )
const openaiCall = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'weather' }

/** For each provider: a reply that thinks and then calls a tool, and what must go back in the next request. */
const PROVIDERS = {
  'anthropic/claude-sonnet-4-5': {
    events: anthropicMessage(
      [
        ...block(
          0,
          { type: 'thinking', thinking: '' },
          { type: 'thinking_delta', thinking: THOUGHT },
          { type: 'signature_delta', signature: 'c2lnbmVk+/==' },
        ),
        ...block(1, { type: 'redacted_thinking', data: 'aGlkZGVu' }),
        ...block(
          2,
          { type: 'thinking', thinking: '' },
          { type: 'signature_delta', signature: 'b21pdHRlZA==' },
        ),
        ...block(3, { type: 'text', text: '' }, { type: 'text_delta', text: '\n\n' }),
        ...anthropicCall(ARGUMENTS),
      ],
      'tool_use',
    ),
    sentBack: (body) => body.messages[1].content,
    expected: [
      { type: 'thinking', thinking: THOUGHT, signature: 'c2lnbmVk+/==' },
      { type: 'redacted_thinking', data: 'aGlkZGVu' },
      { type: 'thinking', thinking: '', signature: 'b21pdHRlZA==' },
      { type: 'tool_use', id: 'toolu_1', name: 'weather', input: { city: 'Oslo' } },
    ],
    overflow: {
      type: 'error',
      error: { type: 'invalid_request_error', message: 'prompt is too long: 210000 tokens > 200000 maximum' },
    },
  },
  'google/gemini-3-pro-preview': {
    events: [
      { candidates: [{ content: { parts: [{ text: THOUGHT, thought: true }] } }] },
      {
        candidates: [
          {
            content: {
              parts: [
                {
                  functionCall: { name: 'weather', args: { city: 'Oslo' } },
                  thoughtSignature: 'c2lnbmVk+/==',
                },
              ],
            },
          },
        ],
      },
      {
        candidates: [{ content: { parts: [{ text: '' }] }, finishReason: 'STOP' }],
        usageMetadata: { promptTokenCount: 20, cachedContentTokenCount: 15, candidatesTokenCount: 7 },
      },
    ],
    sentBack: (body) => body.contents[1].parts,
    expected: [
      { text: THOUGHT, thought: true },
      { functionCall: { name: 'weather', args: { city: 'Oslo' } }, thoughtSignature: 'c2lnbmVk+/==' },
    ],
    overflow: {
      error: {
        code: 400,
        status: 'INVALID_ARGUMENT',
        message: 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
      },
    },
  },
  'deepseek/deepseek-reasoner': {
    events: [
      chunk({ reasoning_content: THOUGHT }),
      chunk({
        tool_calls: [
          { index: 0, id: 'call_1', type: 'function', function: { name: 'weather', arguments: ARGUMENTS } },
        ],
      }),
      {
        ...chunk({}, 'tool_calls'),
        usage: { prompt_tokens: 20, prompt_cache_hit_tokens: 15, completion_tokens: 7 },
      },
    ],
    sentBack: (body) => body.messages[2],
    expected: {
      reasoning_content: THOUGHT,
      tool_calls: [{ id: 'call_1', function: { arguments: ARGUMENTS } }],
    },
    overflow: {
      error: {
        type: 'invalid_request_error',
        message: "This model's maximum context length is 131072 tokens.",
      },
    },
  },
  'openai/gpt-5': {
    events: [
      { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'gpt-5' } },
      { type: 'response.output_item.added', output_index: 0, item: { type: 'reasoning', id: 'rs_1' } },
      { type: 'response.reasoning_summary_part.added', item_id: 'rs_1', output_index: 0, summary_index: 0 },
      {
        type: 'response.reasoning_summary_text.delta',
        item_id: 'rs_1',
        output_index: 0,
        summary_index: 0,
        delta: THOUGHT,
      },
      { type: 'response.reasoning_summary_part.done', item_id: 'rs_1', output_index: 0, summary_index: 0 },
      {
        type: 'response.output_item.done',
        output_index: 0,
        item: { type: 'reasoning', id: 'rs_1', encrypted_content: 'c2VhbGVk' },
      },
      { type: 'response.output_item.added', output_index: 1, item: { ...openaiCall, arguments: '' } },
      {
        type: 'response.output_item.done',
        output_index: 1,
        item: { ...openaiCall, arguments: ARGUMENTS, status: 'completed' },
      },
      {
        type: 'response.completed',
        response: {
          usage: { input_tokens: 20, input_tokens_details: { cached_tokens: 15 }, output_tokens: 7 },
        },
      },
    ],
    sentBack: ({ store, include, input }) => ({ store, include, items: input.slice(2, 4) }),
    expected: {
      store: false,
      include: ['reasoning.encrypted_content'],
      items: [
        {
          type: 'reasoning',
          encrypted_content: 'c2VhbGVk',
          summary: [{ type: 'summary_text', text: THOUGHT }],
        },
        { type: 'function_call', call_id: 'call_1', arguments: ARGUMENTS },
      ],
    },
    overflow: {
      error: {
        type: 'invalid_request_error',
        code: 'context_length_exceeded',
        message: 'Your input exceeds the context window of this model.',
      },
    },
  },
}

describe.each(Object.entries(PROVIDERS))('%s', (name, { events, sentBack, expected, overflow }) => {
  // https://github.com/openai/openai-agents-js/issues/791
  // https://github.com/mastra-ai/mastra/issues/17457
  test('sends reasoning back unchanged after a restart', async () => {
    const reply = await ask((await provided(name, [sse(events)])).model)
    expect(reply).toMatchObject({ finish: 'complete', tokens: { input: 20, output: 7, cached: 15 } })
    expect(reply).toStrictEqual(JSON.parse(JSON.stringify(reply)))

    const { model, requests } = await provided(name, [sse(events)])
    await ask(model, { prompt: continued(question, reply) })
    expect(sentBack(requests[0].body)).toMatchObject(expected)
    expect(JSON.stringify(requests[0].headers)).toContain(KEY)
  })

  // https://github.com/ollama/ollama/issues/17118
  test('retries a stream that closes cleanly at any point before its final event', async () => {
    for (let length = 0; length < events.length; length++) {
      const { model, requests } = await provided(name, [sse(events.slice(0, length)), sse(events)])
      const reply = await ask(model)
      expect(requests, `cut after ${length} events`).toHaveLength(2)
      expect(reply.content.filter((part) => part.type === 'tool-call')).toHaveLength(1)
    }
  })

  test('waits as long as a 429 says', async () => {
    const limited = {
      status: 429,
      headers: { 'retry-after-ms': '40' },
      body: { error: { message: 'Slow down' } },
    }
    const progress = []
    await ask((await provided(name, [limited, sse(events)])).model, {}, progress)
    expect(progress[0].type).toBe('model.retrying')
    expect(progress[0].wait).toBeGreaterThanOrEqual(40)
  })

  test('names a refused key without repeating it, and does not retry', async () => {
    const body = { type: 'error', error: { code: 401, type: 'x', status: 'x', message: `${KEY} is wrong` } }
    const { model, requests } = await provided(name, [{ status: 401, body }])
    const error = await failureOf(ask(model))
    expect(error).toMatchObject({ code: 'model_auth', hint: expect.stringContaining('_API_KEY') })
    expect(error.message).toContain('[redacted] is wrong')
    expect(requests).toHaveLength(1)
  })

  test('knows a prompt that is too long', async () => {
    const { model } = await provided(name, [{ status: 400, body: overflow }])
    await expect(ask(model)).rejects.toMatchObject({ code: 'context_overflow' })
  })
})

describe('Anthropic', () => {
  const name = 'anthropic/claude-sonnet-4-5'
  const { events } = PROVIDERS[name]

  test('marks the system message and the ends of this request and the last, in a copy', async () => {
    const { model, requests } = await provided(name, [sse(events)])
    const second = continued(question, await ask(model))
    const prompt = continued(second, await ask(model, { prompt: second }))
    const before = structuredClone(prompt)
    await ask(model, { prompt })

    const { system, messages } = requests[2].body
    expect(system[0].cache_control).toEqual({ type: 'ephemeral' })
    expect(messages.map(({ content }) => 'cache_control' in content.at(-1))).toEqual([
      false,
      false,
      true,
      false,
      true,
    ])
    expect(messages[2]).toEqual(requests[1].body.messages[2])
    expect(prompt).toEqual(before)
  })

  test("gets another model's call ids in a form that it takes, each once, and still paired", async () => {
    const { model, requests } = await provided(name, [sse(events)])
    const prompt = ['functions.weather:0', 'call_0', 'call_0'].reduce(
      (so, toolCallId) =>
        continued(so, { content: [{ type: 'tool-call', toolCallId, toolName: 'weather', input: {} }] }),
      question,
    )
    await ask(model, { prompt })

    const parts = requests[0].body.messages.flatMap(({ content }) => content)
    const ids = parts.flatMap(({ id }) => id ?? [])
    expect(ids).toEqual(['functions_weather_0', 'call_0', 'call_0_2'])
    expect(parts.flatMap(({ tool_use_id }) => tool_use_id ?? [])).toEqual(ids)
  })

  test('leaves an empty reply out of the next request', async () => {
    const { model, requests } = await provided(name, [sse(anthropicMessage([], 'end_turn'))])
    await ask(model, { prompt: continued(question, await ask(model)) })
    expect(requests[1].body.messages.map(({ role }) => role)).toEqual(['user'])
  })

  test('rejects a call that the token cap cut off', async () => {
    const { model } = await provided(name, [sse(anthropicMessage(anthropicCall('{"ci'), 'max_tokens'))])
    expect(await ask(model)).toMatchObject({
      finish: 'length',
      rejected: { toolu_1: expect.stringContaining('cut off') },
    })
  })

  test.each([0, 3])('retries an overload reported after %i events of a 200', async (count) => {
    const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }
    const { model, requests } = await provided(name, [
      sse([...events.slice(0, count), overloaded]),
      sse(events),
    ])
    expect((await ask(model)).finish).toBe('complete')
    expect(requests).toHaveLength(2)
  })
})

describe('Google', () => {
  const name = 'google/gemini-3-pro-preview'

  test('reports a bad key, which it answers with 400', async () => {
    const error = {
      code: 400,
      status: 'INVALID_ARGUMENT',
      message: 'API key not valid. Please pass a valid API key.',
    }
    const { model } = await provided(name, [{ status: 400, body: { error } }])
    await expect(ask(model)).rejects.toMatchObject({ code: 'model_auth' })
  })

  test('states its wait in the body', async () => {
    const error = {
      code: 429,
      status: 'RESOURCE_EXHAUSTED',
      message: 'Quota',
      details: [{ retryDelay: '7200s' }],
    }
    const { model } = await provided(name, [{ status: 429, body: { error } }])
    await expect(ask(model)).rejects.toThrow('a wait of 7200 s')
  })

  test('keeps a signature that follows the text it signs', async () => {
    const events = [
      { candidates: [{ content: { parts: [{ text: 'Dry.' }] } }] },
      {
        candidates: [
          { content: { parts: [{ text: '', thoughtSignature: 'bGF0ZQ==' }] }, finishReason: 'STOP' },
        ],
      },
    ]
    const { model, requests } = await provided(name, [sse(events)])
    await ask(model, { prompt: continued(question, await ask(model)) })
    expect(requests[1].body.contents[1].parts).toEqual([{ text: 'Dry.', thoughtSignature: 'bGF0ZQ==' }])
  })
})

test('OpenAI: spent credit is not retried, though it comes as a 429', async () => {
  const error = {
    type: 'insufficient_quota',
    code: 'insufficient_quota',
    message: 'You exceeded your current quota',
  }
  const { model, requests } = await provided('openai/gpt-5', [{ status: 429, body: { error } }])
  await expect(ask(model)).rejects.toMatchObject({ code: 'model_rejected' })
  expect(requests).toHaveLength(1)
})
