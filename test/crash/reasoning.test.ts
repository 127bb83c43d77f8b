import { expect, test } from 'vitest'
import { chunk, KEY, sse } from '../models/support.ts'
import { serve, until } from '../runs/support.ts'
import { openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { shop } from './shop.mjs'
import { startOwner } from './support.ts'

// Long enough to be stored apart from the record that holds them.
const THOUGHT = ' Tromsø — "pay"\u0000 \\ 🧾\r\n'.repeat(300)
const SIGNATURE = 'c2lnbmVk+/'.repeat(500)

const PROVIDERS = [
  {
    model: 'anthropic/claude-sonnet-4-5',
    prefix: 'ANTHROPIC',
    events: [
      { type: 'message_start', message: { id: 'm', usage: { input_tokens: 5 } } },
      { type: 'content_block_start', index: 0, content_block: { type: 'thinking', thinking: '' } },
      { type: 'content_block_delta', index: 0, delta: { type: 'thinking_delta', thinking: THOUGHT } },
      { type: 'content_block_delta', index: 0, delta: { type: 'signature_delta', signature: SIGNATURE } },
      { type: 'content_block_stop', index: 0 },
      { type: 'content_block_start', index: 1, content_block: { type: 'tool_use', id: 't', name: 'pay' } },
      { type: 'content_block_stop', index: 1 },
      { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { output_tokens: 7 } },
      { type: 'message_stop' },
    ],
    sentBack: (body) => body.messages[1].content,
    expected: [{ type: 'thinking', thinking: THOUGHT, signature: SIGNATURE }, { type: 'tool_use' }],
  },
  {
    model: 'google/gemini-3-pro-preview',
    prefix: 'GOOGLE_GENERATIVE_AI',
    events: [
      { content: { parts: [{ text: THOUGHT, thought: true }] } },
      { content: { parts: [{ functionCall: { name: 'pay', args: {} }, thoughtSignature: SIGNATURE }] } },
      { content: { parts: [{ text: '' }] }, finishReason: 'STOP' },
    ].map((candidate) => ({ candidates: [candidate] })),
    sentBack: (body) => body.contents[1].parts,
    expected: [{ text: THOUGHT, thought: true }, { thoughtSignature: SIGNATURE }],
  },
  {
    model: 'deepseek/deepseek-reasoner',
    prefix: 'DEEPSEEK',
    events: [
      chunk({ reasoning_content: THOUGHT }),
      chunk({ tool_calls: [{ index: 0, id: 't', function: { name: 'pay', arguments: '{}' } }] }),
      chunk({}, 'tool_calls'),
    ],
    sentBack: (body) => body.messages[2],
    expected: { reasoning_content: THOUGHT },
  },
]

test.each(PROVIDERS)(
  '$model gets its reasoning back, in the very request that the killed process sent',
  async ({ model, prefix, events, sentBack, expected }) => {
    const requests = []
    const url = await serve(({ body }) =>
      requests.push(body) === 1 ? sse(events).body : new Promise(() => {}),
    )
    const env = { [`${prefix}_API_KEY`]: KEY, [`${prefix}_BASE_URL`]: url }
    const [store, bank] = [await newStore(), await serve(() => 'receipt')]

    const owner = await startOwner({ store, bank, model, env })
    owner.go()
    await until(() => requests.length === 2)
    await owner.kill()

    const runtime = await openRuntime({ store, env, applications: [shop({ bank, model })] })
    const stopped = runtime.resume('bill')
    await until(() => requests.length === 3)
    await runtime.stop('bill')

    expect((await stopped).status).toBe('stopped')
    expect(sentBack(JSON.parse(requests[2]))).toMatchObject(expected)
    expect(requests[2]).toBe(requests[1])
  },
)
