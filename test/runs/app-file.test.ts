import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadApplication } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'

async function waiting(more = {}) {
  const file = join(scratch(), 'app.json')
  const roles = { main: { instructions: 'Ask.', askHuman: true } }
  writeFileSync(file, JSON.stringify({ id: 'a', version: '1', roles, ...more }))
  const model = scriptedModel([call('ask_human', { question: 'Which?' }), 'Done.'])
  const options = { store: await newStore(), model, loadAppFiles: loadApplication }
  const runtime = await openRuntime(options)
  return { file, options, runtime, run: await runtime.run(await loadApplication(file), 'Go') }
}

test('a run whose app file has moved is blocked until the file is named', async () => {
  const { file, options, runtime, run } = await waiting()
  await runtime.answer(run.id, run.pending[0].id, 'That.')
  renameSync(file, `${file}.json`)
  const later = await openRuntime(options)
  const error = { code: 'app_missing', message: expect.stringContaining(file) }
  expect(await later.resume(run.id)).toMatchObject({ status: 'blocked', error })
  expect((await later.resume(run.id, { app: await loadApplication(`${file}.json`) })).output).toBe('Done.')
})

test('an empty answer, as from an unset variable, leaves the question open', async () => {
  const { runtime, run } = await waiting()
  await expect(runtime.answer(run.id, run.pending[0].id, ' ')).rejects.toMatchObject({
    code: 'invalid_argument',
  })
  expect((await runtime.show(run.id)).pending).toEqual(run.pending)
})

test('an MCP server that nothing names is not started', async () => {
  const { run } = await waiting({ mcp: { files: { command: ['no-such-program'] } } })
  expect(run.status).toBe('waiting')
})
