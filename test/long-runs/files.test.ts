import { check, withFiles } from 'pawl-agent'
import { scriptedModel, startModelServer } from 'pawl-agent/testing'
import { expect, it, onTestFinished } from 'vitest'
import { z } from 'zod'
import { call, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { resultsOf } from '../workspace/support.ts'

const bytes = Buffer.from(Array.from({ length: 9000 }, (_, index) => index % 251))
const image = { name: 'chart.png', mediaType: 'image/png', data: bytes }
const base64 = bytes.toString('base64')

const appOf = (files, rest = {}) => ({
  id: 'files',
  version: '1',
  roles: { main: { instructions: 'Look.', tools: ['shot'] } },
  tools: { shot: { effect: 'read', run: () => withFiles('Here.', files) } },
  ...rest,
})

it('sends the images of a task and of a result as images, after a restart too', async () => {
  const server = await startModelServer([call('shot'), 'A chart.'])
  onTestFinished(() => server.close())
  const [store, app] = [await newStore(), appOf([image])]
  const options = { id: 'run', model: 'any', baseUrl: server.url, limits: { steps: 1 } }
  await (await openRuntime({ store })).run(app, { objective: 'Compare.', files: [image] }, options)
  await (await openRuntime({ store })).resume('run', { app, limits: { steps: 2 } })

  const { messages } = server.requests[1].body
  expect(messages.map(({ role }) => role)).toEqual(['system', 'user', 'assistant', 'tool', 'user'])
  for (const { content } of [messages[1], messages[4]]) {
    expect(content).toContainEqual({
      type: 'image_url',
      image_url: { url: `data:image/png;base64,${base64}` },
    })
  }
})

it('gives a text file as text, without a credential in it, and names what no model takes', async () => {
  const notes = { name: 'notes.txt', mediaType: 'text/plain', data: Buffer.from('Use a-real-credential.') }
  const model = scriptedModel([call('shot'), 'Done.'])
  const services = { credentials: { KEY: 'a-real-credential' } }
  const app = appOf(
    [notes, { mediaType: 'audio/wav', data: bytes }, { ...image, data: Buffer.alloc(4 * 2 ** 20) }],
    { model, services },
  )
  const runtime = await openRuntime()
  const { id } = await runtime.run(app, { objective: 'Look.', files: [notes] })
  expect(JSON.stringify(model.requests[0].prompt)).toContain('Use [redacted].')
  expect((await resultsOf(runtime, id))[0]).toMatch(
    /Use \[redacted\].*not audio\/wav.*over the limit of 3.75 MB/s,
  )
  expect(model.requests[1].prompt.at(-1).role).toBe('tool')
})

it.each([
  [{ mediaType: 'application/zip', data: bytes }, 'not application/zip'],
  [{ ...image, data: './chart.png' }, 'base64'],
])('refuses a task whose file no model could take', async (file, message) => {
  const run = (await openRuntime()).run(appOf([], { model: scriptedModel([]) }), {
    objective: 'Look.',
    files: [file],
  })
  await expect(run).rejects.toMatchObject({
    code: 'invalid_argument',
    message: expect.stringContaining(message),
  })
})

it('only names files to a model that takes none', async () => {
  const model = scriptedModel([call('shot'), 'Done.'])
  await (await openRuntime()).run(appOf([image], { model, context: { files: false } }), 'Look.')
  expect(JSON.stringify(model.requests[1].prompt)).toContain('chart.png')
  expect(JSON.stringify(model.requests[1].prompt)).not.toContain(base64)
})

it("shows a judge the task's files as files", async () => {
  const model = scriptedModel(({ system }) => (system === 'Look.' ? 'A chart.' : '{"verdict":"pass"}'))
  await (await openRuntime()).run(appOf([], { model, checks: [check.judge('true', 'It is true.')] }), {
    objective: 'Look.',
    files: [image],
  })
  const [document, , file] = model.requests[1].prompt[1].content
  expect(document.text).not.toContain(base64)
  expect(file).toMatchObject({ type: 'file', data: base64 })
})

it("shows the image in an AI SDK tool's output as an image", async () => {
  const value = [
    { type: 'text', text: 'Here.' },
    { type: 'image-data', mediaType: 'image/png', data: base64 },
  ]
  const shot = {
    inputSchema: z.object({}),
    execute: () => 1,
    toModelOutput: () => ({ type: 'content', value }),
  }
  const model = scriptedModel([call('shot'), 'Done.'])
  await (await openRuntime()).run(appOf([], { model, tools: { shot } }), 'Look.')
  expect(model.requests[1].prompt.at(-1).content).toContainEqual({
    type: 'file',
    mediaType: 'image/png',
    data: base64,
  })
})
