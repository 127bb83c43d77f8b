import { inspect } from 'node:util'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { wrapLanguageModel } from 'ai'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, test } from 'vitest'
import { userMessage } from '../../src/core/messages.ts'
import { modelName, resolveModel } from '../../src/models/resolve.ts'
import { redactor } from '../../src/models/secrets.ts'
import { streamOf } from '../../src/testing/stream-model.ts'
import { ask, continued, failureOf, KEY, question, retry, served } from './support.ts'

describe('names', () => {
  test('a string is kept as typed, and an object is provider/id', () => {
    expect([modelName('Org/Model:7b'), modelName(scriptedModel([]))]).toEqual([
      'Org/Model:7b',
      'pawl-scripted/script',
    ])
  })

  test.each(['gpt-5', 'mistral/large', 'openai/', 'constructor/x'])(
    '%s is refused with the choices',
    async (name) => {
      await expect(resolveModel(name, { env: {} })).rejects.toThrow(
        'Valid choices: openai/MODEL, anthropic/MODEL',
      )
    },
  )

  test('a missing key names its variable', async () => {
    await expect(resolveModel('anthropic/x', { env: { ANTHROPIC_API_KEY: ' ' } })).rejects.toMatchObject({
      code: 'model_auth',
      message: expect.stringContaining('ANTHROPIC_API_KEY is not set'),
    })
  })

  test("a base URL gets the name as typed, the settings, and no other provider's key", async () => {
    const { server } = await served(['Dry'])
    const settings = { temperature: 0, maxOutputTokens: 9, providerOptions: { compatible: { top_k: 3 } } }
    for (const env of [{ OPENAI_API_KEY: KEY }, { PAWL_API_KEY: `${KEY}\n` }]) {
      await ask(await resolveModel('openai/gpt-oss', { baseUrl: `${server.url}/`, env }), { settings })
    }
    expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, `Bearer ${KEY}`])
    expect(server.requests[0].body).toMatchObject({
      model: 'openai/gpt-oss',
      temperature: 0,
      max_tokens: 9,
      top_k: 3,
    })
  })

  test.each([`http://me:${KEY}@127.0.0.1/v1`, `http://127.0.0.1/v1?key=${KEY}`, `localhost:8080/${KEY}`])(
    'the base URL %s is refused and not repeated',
    async (baseUrl) => {
      const error = await failureOf(resolveModel('small', { baseUrl, env: {} }))
      expect(error.code).toBe('invalid_base_url')
      expect(inspect(error)).not.toContain(KEY)
    },
  )
})

describe('objects', () => {
  test('V2 is refused by name', async () => {
    const old = { ...scriptedModel([]), specificationVersion: 'v2' }
    await expect(resolveModel(old, { env: {} })).rejects.toThrow(
      'pawl-scripted/script follows AI SDK specification v2',
    )
  })

  test('V4 files and custom parts pass through JSON and go back in their own form', async () => {
    const prompts = []
    const providerMetadata = { google: { thoughtSignature: 'c2ln' } }
    const url = new URL('https://example.com/a.png')
    const doStream = async ({ prompt }) => {
      prompts.push(prompt)
      const stream = streamOf([
        { type: 'ping' },
        { type: 'custom', kind: 'openai.compaction', providerMetadata },
        {
          type: 'reasoning-file',
          mediaType: 'image/png',
          data: { type: 'data', data: Uint8Array.of(1, 2, 3) },
          providerMetadata,
        },
        { type: 'file', mediaType: 'image/png', data: { type: 'url', url } },
        { type: 'finish', finishReason: { unified: 'stop' } },
      ])
      return { stream }
    }
    const model = await resolveModel(
      { specificationVersion: 'v4', provider: 'p', modelId: 'm', doStream },
      { env: {} },
    )
    const prompt = continued(question, await ask(model))
    await ask(model, { prompt })
    await ask(model, { prompt: [...prompt, userMessage('And now?')] })
    for (const sent of prompts.slice(1)) {
      expect(sent[2].content).toEqual([
        { type: 'custom', kind: 'openai.compaction', providerOptions: providerMetadata },
        {
          type: 'reasoning-file',
          mediaType: 'image/png',
          data: { type: 'data', data: 'AQID' },
          providerOptions: providerMetadata,
        },
        { type: 'file', mediaType: 'image/png', data: { type: 'url', url } },
      ])
    }
  })

  test.each(['v3', 'v4'] as const)(
    'a %s call does not read the history that came before',
    async (specificationVersion) => {
      const source = { ...scriptedModel(() => 'Dry'), specificationVersion }
      const model = await resolveModel(source, { env: {} })
      const history = Array.from({ length: 500 }, () => [
        userMessage('?'),
        { role: 'assistant', content: [] },
      ]).flat()
      await ask(model, { prompt: history })
      let reads = 0
      const prompt = new Proxy([...history, userMessage('?')], {
        get(target, key) {
          reads++
          return target[key]
        },
      })
      await ask(model, { prompt })
      expect(reads).toBeLessThan(20)
    },
  )
})

describe('keys', () => {
  async function leaks(key: string, sourceAt: (baseURL: string) => object | string, env = {}) {
    const { server } = await served(
      ({ headers }) => new Error(`${'.'.repeat(470)} Got ${headers.authorization}, so ${key}`),
    )
    const progress = []
    const model = await resolveModel(sourceAt(server.url), { baseUrl: server.url, env, retry })
    const error = await failureOf(ask(model, {}, progress))
    expect(server.requests[0].headers.authorization).toContain(key)
    return inspect([error, progress], { depth: null, showHidden: true }).includes(key.slice(0, 9))
  }
  const object = (baseURL: string, apiKey: string) =>
    createOpenAICompatible({ name: 'own', baseURL, apiKey })('m')

  test('an echoed key is hidden, also where the message is cut short', async () => {
    expect(await leaks(KEY, () => 'small', { PAWL_API_KEY: KEY })).toBe(false)
  })

  test("so is one inside a user's model object", async () => {
    expect(await leaks('onlylettersinthiskey', (url) => object(url, 'onlylettersinthiskey'))).toBe(false)
  })

  test('and one that middleware keeps out of reach, by its form', async () => {
    expect(await leaks(KEY, (url) => wrapLanguageModel({ model: object(url, KEY), middleware: {} }))).toBe(
      false,
    )
  })

  test('a redactor knows escaped spellings and nested secrets, and ignores dummies', () => {
    const redact = redactor([undefined, 'none', 'abc/def+ghi', 'abc/def+ghi/jkl'])
    expect(redact('none abc/def+ghi/jkl abc%2Fdef%2Bghi abc\\/def+ghi')).toBe(
      'none [redacted] [redacted] [redacted]',
    )
  })
})
