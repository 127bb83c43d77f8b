import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { recordModel, replayModel, scriptedModel } from 'pawl-agent/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { userMessage } from '../../src/core/messages.ts'
import { resolveModel } from '../../src/models/resolve.ts'
import { ask, continued, failureOf, KEY, question, retry, served, tools } from '../models/support.ts'

const script = [
  { reasoning: 'Look it up.', calls: [{ name: 'weather', input: { city: 'Oslo' } }] },
  'It is dry in Oslo today.',
]
const open = (source) => resolveModel(source, { env: {}, retry })

async function converse(model) {
  const first = await ask(model)
  return [first, await ask(model, { prompt: continued(question, first) })]
}

describe('scriptedModel', () => {
  test('records its requests, and knows when the script is used up', async () => {
    const source = scriptedModel(script)
    expect(source.assertDone).toThrow('has 2 turns, but the model was asked for 0')
    await converse(await open(source))
    source.assertDone()
    expect(source.requests).toMatchObject([0, 1].map((step) => ({ step, system: 'Be brief.', tools })))
  })

  test('a new instance picks up where the history stands', async () => {
    const prompt = continued(question, await ask(await open(scriptedModel(script))))
    expect((await ask(await open(scriptedModel(script)), { prompt })).content[0].text).toBe(script[1])
  })

  test('counts steps rightly as a history grows and is cut', async () => {
    const source = scriptedModel(() => 'Dry')
    const model = await open(source)
    const history = [...question]
    for (let turn = 0; turn < 3; turn++) {
      history.push(
        { role: 'assistant', content: (await ask(model, { prompt: [...history] })).content },
        userMessage('?'),
      )
    }
    await ask(model, { prompt: history.toSpliced(2, 2) })
    expect(source.requests.map(({ step }) => step)).toEqual([0, 1, 2, 2])
  })

  test.each([
    [[], 'script_exhausted'],
    [[new Error('Broken')], 'model_rejected'],
  ])('the script %o fails with %s, and is not retried', async (turns, code) => {
    const source = scriptedModel(turns)
    await expect(ask(await open(source))).rejects.toMatchObject({ code })
    expect(source.requests).toHaveLength(1)
  })
})

describe('startModelServer', () => {
  test('gives the same replies as the scripted model', async () => {
    const { model, server } = await served(script)
    expect(await converse(model)).toEqual(await converse(await open(scriptedModel(script))))
    expect(server.requests[1]).toMatchObject({ step: 1, attempt: 0, system: 'Be brief.', tools })
  })

  test('refuses a surplus call, which is not retried', async () => {
    const { model, server } = await served([])
    await expect(ask(model)).rejects.toThrow('asked for turn 1, but its script has 0')
    expect(server.requests).toHaveLength(1)
  })
})

test('both refuse a call without its result, and a result without its call', async () => {
  for (const model of [await open(scriptedModel(script)), (await served(script)).model]) {
    const prompt = continued(question, await ask(model))
    await expect(ask(model, { prompt: prompt.with(3, userMessage('?')) })).rejects.toThrow(
      'call_0_0 has no result',
    )
    await expect(ask(model, { prompt: prompt.toSpliced(2, 1) })).rejects.toThrow('call_0_0 has no call')
  }
})

describe('recordings', () => {
  function newFile() {
    const folder = mkdtempSync(join(tmpdir(), 'pawl-recording-'))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    return join(folder, 'recordings', 'weather.jsonl')
  }

  async function recorded(turns = script) {
    const file = newFile()
    const { server } = await served(turns)
    const model = await open(recordModel('small', file, { baseUrl: server.url, env: { PAWL_API_KEY: KEY } }))
    return { file, model }
  }

  test('replay gives what was recorded, under the same name, in any order', async () => {
    const { file, model } = await recorded([[{ text: 'Rai', cut: true }, script[0]], script[1]])
    const replies = await converse(model)
    const replay = await open(replayModel(file))
    expect(replay.name).toBe(model.name)
    expect(await ask(replay, { prompt: continued(question, replies[0]) })).toEqual(replies[1])
    expect(await converse(replay)).toEqual(replies)
    expect(readFileSync(file, 'utf8').match(/Weather in Oslo/g)).toHaveLength(1)
  })

  test('one request asked twice gets its replies in order', async () => {
    const file = newFile()
    const answers = ['Dry', 'Wet']
    const model = await open(
      recordModel(
        scriptedModel(() => answers.shift()),
        file,
      ),
    )
    const replies = [await ask(model), await ask(model)]
    const replay = await open(replayModel(file))
    expect([await ask(replay), await ask(replay)]).toEqual(replies)
  })

  test('a request that diverges is refused, with the place and both sides', async () => {
    const { file, model } = await recorded()
    await converse(model)
    const replay = await open(replayModel(file))
    await expect(
      ask(replay, { prompt: question.with(1, userMessage('Weather in Rome?')) }),
    ).rejects.toMatchObject({
      code: 'replay_diverged',
      message: expect.stringMatching(/at message 2\.\n.*Oslo.*\n.*Rome/),
    })
    await expect(ask(replay, { tools: [] })).rejects.toThrow('at its tools')
    await expect(ask(replay, { settings: { seed: 1 } })).rejects.toThrow('at its settings')
  })

  test('an echoed key reaches neither the file nor an error', async () => {
    const { file, model } = await recorded([`I saw ${KEY}`, { status: 400, body: `(${KEY})` }])
    const error = await failureOf(converse(model))
    expect(error.message).toContain('([redacted])')
    expect(readFileSync(file, 'utf8')).toContain('I saw [redacted]')
  })

  test('a BOM, CRLF and blank lines change nothing, and a damaged file is named', async () => {
    const { file, model } = await recorded()
    const replies = await converse(model)
    writeFileSync(file, `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n\r\n')}`)
    expect(await converse(await open(replayModel(file)))).toEqual(replies)
    writeFileSync(file, '{"model":')
    expect(() => replayModel(file)).toThrow(`Can't read the recording ${file}`)
  })
})
