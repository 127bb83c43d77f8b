import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/runtime.ts'
import { modelServer, project, suggested } from './pawl.ts'

const APP = {
  id: 'mender',
  version: '1',
  workspace: { path: 'folder' },
  roles: { main: { instructions: 'Work.', tools: ['workspace'] } },
  checks: [{ id: 'right', match: '\\+42' }],
  limits: { repairs: 0 },
}
const content = JSON.stringify({ name: 'mend', description: 'Mends the answer', source: 'echo 42 > answer' })

test('a certified script reaches a run only after `harness apply --allow-scripts`', async () => {
  const { url } = await modelServer(({ system, step }) =>
    system.includes('mend:') && step === 0 ? call('shell', { command: 'mend' }) : 'Done.',
  )
  const { pawl, cwd } = project(
    {
      'app.json': JSON.stringify(APP),
      'folder/answer': '41\n',
      'edits.json': JSON.stringify([{ component: 'scripts', operation: 'add-script', content }]),
      'tasks.json': JSON.stringify(Array.from({ length: 30 }, (_, n) => ({ input: `Mend it, try ${n}.` }))),
    },
    { PAWL_MODEL: 'm', PAWL_BASE_URL: url },
  )
  const answerAfterRun = async () => {
    await pawl('run', 'app.json', 'Mend it.')
    return readFileSync(join(cwd, 'folder/answer'), 'utf8')
  }

  const { stdout } = await pawl('improve', 'app.json', '--tasks', 'tasks.json', '--edits', 'edits.json')
  expect(stdout).toContain('echo 42 > answer')
  const apply = suggested(stdout)
  expect(await pawl(...apply)).toMatchObject({
    exit: 1,
    stderr: expect.stringMatching(/^approval_required: .*--allow-scripts/s),
  })
  expect(await answerAfterRun()).toBe('41\n')

  expect((await pawl(...apply, '--allow-scripts')).exit).toBe(0)
  expect(await answerAfterRun()).toBe('42\n')
})
