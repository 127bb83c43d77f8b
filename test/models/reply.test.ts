import fc from 'fast-check'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { resolveModel } from '../../src/models/resolve.ts'
import { ask, chunk, continued, question, served, sse } from './support.ts'

const oslo = { name: 'weather', input: { city: 'Oslo' } }
const inputs = (reply) => reply.content.filter((part) => part.type === 'tool-call').map((part) => part.input)

test('assembles reasoning, text, calls and usage, and shows the deltas', async () => {
  const turn = {
    reasoning: 'I need the tool.',
    text: 'Looking it up.',
    calls: [oslo],
    usage: { input: 9, output: 4, cached: 3 },
  }
  const { model } = await served([turn])
  const progress = []
  expect(await ask(model, {}, progress)).toStrictEqual({
    finish: 'complete',
    content: [
      { type: 'reasoning', text: turn.reasoning },
      { type: 'text', text: turn.text },
      { type: 'tool-call', toolCallId: 'call_0_0', toolName: 'weather', input: oslo.input },
    ],
    tokens: turn.usage,
  })
  const shown = (type) =>
    progress
      .filter((event) => event.type === type)
      .map((event) => event.text)
      .join('')
  expect([shown('reasoning.delta'), shown('text.delta')]).toEqual([turn.reasoning, turn.text])
})

test('truncated arguments under a tool_calls finish reject every call, and history stays sendable', async () => {
  const { model, server } = await served([
    { calls: [oslo, { name: 'weather', input: '{"city":"Ber' }] },
    'Sorry.',
  ])
  const reply = await ask(model)
  expect(reply.rejected).toEqual({
    call_0_0: expect.stringContaining('cut off'),
    call_0_1: expect.stringContaining('cut off'),
  })
  await ask(model, { prompt: continued(question, reply) })
  expect(server.requests[1].body.messages[2].tool_calls[1].function.arguments).toBe('{}')
})

test.each([
  ['{city: Oslo}', 'not valid JSON'],
  ['["Oslo"]', 'must be a JSON object'],
  ['null', 'must be a JSON object'],
  [`{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`, 'nested past the limit'],
])('bad arguments reject only their own call (%#)', async (input, reason) => {
  const reply = await ask((await served([{ calls: [{ name: 'weather', input }, oslo] }])).model)
  expect(reply.rejected).toEqual({ call_0_0: expect.stringContaining(reason) })
  expect(inputs(reply)).toEqual([{}, oslo.input])
})

test('no argument text means no arguments', async () => {
  const reply = await ask((await served([{ calls: [{ name: 'weather', input: '' }] }])).model)
  expect([inputs(reply), reply.rejected]).toEqual([[{}], undefined])
})

test.each([
  ['length', 'length'],
  ['content-filter', 'refused'],
] as const)('a %s finish lets no call run', async (finish, expected) => {
  const reply = await ask((await served([{ calls: [oslo], finish }])).model)
  expect([reply.finish, Object.keys(reply.rejected)]).toEqual([expected, ['call_0_0']])
})

// https://github.com/ggml-org/llama.cpp/issues/20198
test('arguments sent as an object fail clearly, where the call could have vanished', async () => {
  const call = { index: 0, id: 'a', function: { name: 'weather', arguments: oslo.input } }
  const { model, server } = await served([sse([chunk({ tool_calls: [call] }), chunk({}, 'stop')])])
  await expect(ask(model)).rejects.toMatchObject({
    code: 'model_rejected',
    message: expect.stringContaining('as an object'),
  })
  expect(server.requests).toHaveLength(1)
})

test('an id that is reused, in a reply or across turns, loses no call', async () => {
  const calls = ['Oslo', 'Rome'].map((city) => ({ name: 'weather', id: 'call_0', input: { city } }))
  const { model } = await served([{ calls }, { calls }])
  const first = await ask(model)
  for (const reply of [first, await ask(model, { prompt: continued(question, first) })]) {
    expect(inputs(reply)).toEqual([{ city: 'Oslo' }, { city: 'Rome' }])
    expect(new Set(reply.content.map((part) => part.toolCallId)).size).toBe(2)
  }
})

test.each([
  [
    'an error event before a normal finish',
    [chunk({ content: 'Dr' }), { error: { message: 'Oops' } }, chunk({}, 'stop')],
  ],
  ['an unknown finish reason', [chunk({ content: 'Dr' }, 'abort')]],
  ['a tool_calls finish with no call', [chunk({ content: 'Dr' }, 'tool_calls')]],
])('%s is never a reply', async (_, events) => {
  await expect(ask((await served([sse(events)])).model)).rejects.toMatchObject({ code: 'model_unavailable' })
})

test("takes another server's word for stop", async () => {
  const { model } = await served([sse([chunk({ content: 'Dry' }, 'eos')])])
  expect(await ask(model)).toMatchObject({ finish: 'complete', tokens: { input: 0, output: 0 } })
})

test("Gemini's signature survives an OpenAI-compatible endpoint", async () => {
  const extra_content = { google: { thought_signature: 'c2lnbmVk' } }
  const call = { id: 'a', type: 'function', function: { name: 'weather', arguments: '{}' }, extra_content }
  const { model, server } = await served([sse([chunk({ tool_calls: [call] }, 'tool_calls')]), 'Dry'])
  await ask(model, { prompt: continued(question, await ask(model)) })
  expect(server.requests[1].body.messages[2].tool_calls).toEqual([call])
})

test('an endless reply is refused at the size limit, and its stream cancelled', async () => {
  let cancelled = false
  const delta = 'é'.repeat(1 << 20)
  const stream = new ReadableStream({
    pull: (controller) => controller.enqueue({ type: 'text-delta', id: '0', delta }),
    cancel() {
      cancelled = true
    },
  })
  const model = await resolveModel({ ...scriptedModel([]), doStream: async () => ({ stream }) }, { env: {} })
  await expect(ask(model)).rejects.toMatchObject({ code: 'too_large' })
  expect(cancelled).toBe(true)
})

test('whatever the calls, each has its own id and an object, and runs only with what was sent', async () => {
  const id = fc.constantFrom('', 'a', 'a_1', 'a_2', 'call', '__proto__', 'constructor')
  const input = fc.oneof(fc.json(), fc.string(), fc.constant('{"a":1}'))
  const sent = fc.array(fc.record({ name: fc.constant('weather'), id, input }), {
    minLength: 1,
    maxLength: 6,
  })
  await fc.assert(
    fc.asyncProperty(sent, async (calls) => {
      const { content, rejected = {} } = await ask(
        await resolveModel(scriptedModel([{ calls }]), { env: {} }),
      )
      expect(new Set(content.map((call) => call.toolCallId)).size).toBe(calls.length)
      content.forEach(({ toolCallId, input }, index) => {
        expect(Object.getPrototypeOf(input)).toBe(Object.prototype)
        if (rejected[toolCallId]) expect(rejected[toolCallId]).toBeTypeOf('string')
        else expect(input).toEqual(JSON.parse(calls[index].input.trim() || '{}'))
      })
    }),
    { seed: 1 },
  )
})

test('a line that never ends is refused at the size limit', async () => {
  const { model, server } = await served([{ ...sse([]), body: `data: ${'x'.repeat(51 * 1024 * 1024)}` }])
  await expect(ask(model)).rejects.toMatchObject({ code: 'too_large' })
  expect(server.requests).toHaveLength(1)
})

test('half an emoji is sent as a replacement character, and nothing else changes', async () => {
  const { model, server } = await served(['Dry'])
  await ask(model, { prompt: [{ role: 'system', content: '\ud83d \\ud83d 😀 \\\ude00' }] })
  expect(server.requests[0].system).toBe('\ufffd \\ud83d 😀 \\\ufffd')
})
