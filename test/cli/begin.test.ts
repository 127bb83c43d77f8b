import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { call } from '../support/runtime.ts'
import { modelServer, PLAIN_APP, project, suggested } from './pawl.ts'

describe.each([[[]], [['--yaml']], [['my bot', '--yaml']]])('init %j', (flags) => {
  test('prints a command that runs with no key, and against a server', async () => {
    const { pawl } = project()
    const command = suggested((await pawl('init', ...flags)).stdout)
    const scripted = await pawl(...command)
    expect(scripted).toMatchObject({ exit: 0, stdout: expect.stringContaining('on Friday') })
    expect(scripted.stderr).toMatch(/not a real model.*← order .*Northwind.*✗ c1 no-placeholder.*✓ c2/s)

    const server = await modelServer([call('order', { id: 'A-1042' }), 'It is on its way.'])
    const served = await pawl(...command, '--model', 'small', '--base-url', server.url)
    expect(served).toMatchObject({ exit: 0, stdout: 'It is on its way.\n' })
    expect(served.stderr).toContain('model small')
  })
})

test('init overwrites nothing', async () => {
  const { pawl, cwd } = project({ 'order.mjs': 'mine', '.gitignore': 'mine' })
  expect(await pawl('init', '--yaml', '--json')).toMatchObject({
    exit: 1,
    json: { error: { code: 'file_exists' } },
  })
  expect(readdirSync(cwd).sort()).toEqual(['.gitignore', 'order.mjs'])
  expect((await pawl('init', '--json')).json.files).toEqual(['app.ts'])
  expect(readFileSync(join(cwd, '.gitignore'), 'utf8')).toBe('mine')
})

describe('doctor', () => {
  const statuses = ({ json }) => Object.fromEntries(json.checks.map(({ name, status }) => [name, status]))

  test('passes with no model named, and asks one that is', async () => {
    const server = await modelServer(['OK'])
    const { pawl } = project({ 'app.yaml': PLAIN_APP })
    const bare = await pawl('doctor', '--json')
    expect([bare.exit, statuses(bare)]).toMatchObject([0, { node: 'ok', store: 'ok', model: 'skipped' }])
    const full = await pawl('doctor', 'app.yaml', '--model', 'm', '--base-url', server.url, '--json')
    expect([full.exit, statuses(full), server.requests.length]).toMatchObject([
      0,
      { app: 'ok', model: 'ok' },
      1,
    ])
  })

  test('finds tools that no role was given', async () => {
    const { pawl } = project({ 'app.yaml': `${PLAIN_APP}tools: { pay: { command: [pay] } }` })
    const { exit, stdout } = await pawl('doctor', 'app.yaml')
    expect([exit, stdout]).toEqual([1, expect.stringContaining('tools: [pay]')])
  })

  test('names every fault at once', async () => {
    const { pawl } = project({ 'app.yaml': 'id: x', 'notes.txt': 'not a database' })
    const { exit, stdout } = await pawl(
      'doctor',
      'app.yaml',
      '--store',
      'notes.txt',
      '--model',
      'anthropic/m',
    )
    expect([exit, stdout]).toEqual([
      1,
      expect.stringMatching(/✗ app.*roles.*✗ store.*✗ model.*ANTHROPIC_API_KEY/s),
    ])
  })
})
