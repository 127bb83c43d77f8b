import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadApplication } from 'pawl-agent'
import { expect, test, vi } from 'vitest'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { appOf, resultsSeen } from './support.ts'

const MB = 1024 * 1024
const nested = (levels) => JSON.parse('['.repeat(levels) + ']'.repeat(levels))
const refusal = (code, words) => ({ code, message: expect.stringMatching(words) })

test('an app file over 1 MB is refused', async () => {
  const file = join(scratch(), 'app.yaml')
  writeFileSync(file, '#'.repeat(MB + 1))
  await expect(loadApplication(file)).rejects.toMatchObject(refusal('too_large', /app file.*1 MB/))
})

test('a task of 10 MB runs', async () => {
  const app = appOf(({ prompt }) => String(prompt[1].content[0].text.length))
  expect((await (await openRuntime()).run(app, 'x'.repeat(10 * MB))).output).toBe(String(10 * MB))
})

test.each([
  ['over 10 MB', () => `${'é'.repeat(5 * MB)}x`, refusal('too_large', /task.*10 MB/)],
  ['nested too deep', () => ({ objective: 'Go', inputs: nested(20_000) }), refusal('too_deep', /128/)],
  ['that is blank', () => ' \n', refusal('invalid_argument', /empty/)],
])('a task %s is refused, and leaves no run', async (_, task, expected) => {
  const runtime = await openRuntime()
  await expect(runtime.run(appOf([]), task())).rejects.toMatchObject(expected)
  expect(await runtime.list()).toEqual([])
})

test.each([
  ['over 50 MB', () => 'x'.repeat(50 * MB + 1), /succeeded.*tool result.*50 MB/],
  ['nested too deep', () => nested(129), /succeeded.*128/],
])('a tool result %s is left out, and the model is told that the call succeeded', async (_, run, words) => {
  const app = appOf([call('dump'), 'Done.'], { dump: { run } })
  expect((await (await openRuntime()).run(app, 'Go')).status).toBe('completed')
  expect(resultsSeen(app)).toEqual([{ type: 'text', value: expect.stringMatching(words) }])
})

test('JSON of 128 levels is taken, and arguments nested deeper run nothing', async () => {
  const run = vi.fn((input) => input)
  const inputs = [{ list: nested(127) }, { list: nested(128) }]
  const app = appOf([...inputs.map((input) => call('echo', input)), 'Done.'], { echo: { run } })
  await (await openRuntime()).run(app, 'Go')
  expect(resultsSeen(app)).toMatchObject([{ value: inputs[0] }, { value: expect.stringContaining('128') }])
  expect(run).toHaveBeenCalledOnce()
})

test('a model reply over 50 MB fails the run', async () => {
  const { error } = await (await openRuntime()).run(appOf(['x'.repeat(50 * MB + 1)]), 'Go')
  expect(error).toMatchObject(refusal('too_large', /model reply.*50 MB/))
})
