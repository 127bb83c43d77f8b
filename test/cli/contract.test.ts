import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { modelServer, PLAIN_APP, pawl, project, scriptedApp } from './pawl.ts'

const usage = { inputTokens: 10, outputTokens: 5, modelCalls: 1, toolCalls: 0 }

describe('standard output', () => {
  test('run, resume and show print the same result, with flags on either side of the verb', async () => {
    const { pawl } = project({ 'app.mjs': scriptedApp(['Hello']) })
    const result = { id: 'r', status: 'completed', output: 'Hello', pending: [], usage }
    const run = await pawl('--json', '--store', 'a.db', 'run', 'app.mjs', 'Hi', '--id', 'r')
    expect([run.exit, run.json]).toEqual([0, result])
    expect(run.stderr).toContain('model pawl-scripted/script')
    expect(await pawl('resume', 'r', '--store', 'a.db', '--json')).toMatchObject({ exit: 0, json: result })
    expect(await pawl('--store=a.db', 'show', '--json', 'r')).toMatchObject({ exit: 0, json: result })
  })

  test('holds only the answer, whatever the app prints or leaves open', async () => {
    const noisy = `checks: [{ id: 'noisy', fn() {
      console.log('logged'); process.stdout.write('written'); setInterval(() => {}, 1000); return true
    } }]`
    const { pawl } = project({ 'app.mjs': `console.log('loaded')\n${scriptedApp(['a\tb\x1b[0m'], noisy)}` })
    const plain = await pawl('run', 'app.mjs', 'Hi')
    expect(plain).toMatchObject({ exit: 0, stdout: 'a\tb\x1b[0m\n' })
    expect(plain.stderr).toMatch(/loaded.*logged.*written/s)
    expect((await pawl('run', 'app.mjs', 'Hi', '--json')).json.output).toBe('a\tb\x1b[0m')
  })

  test('is empty when no result was accepted', async () => {
    const app = scriptedApp(['TODO'], `checks: [{ id: 'done', notMatch: 'TODO' }], limits: { repairs: 0 }`)
    expect(await project({ 'app.mjs': app }).pawl('run', 'app.mjs', 'Hi')).toMatchObject({
      exit: 1,
      stdout: '',
    })
  })

  test('carries a large output whole through a pipe', async () => {
    const output = 'é'.repeat(2_000_000)
    const server = await modelServer([output])
    const { pawl } = project({ 'app.yaml': PLAIN_APP }, { PAWL_MODEL: 'm', PAWL_BASE_URL: server.url })
    expect((await pawl('run', 'app.yaml', 'Hi', '--id', 'r', '--json')).json.output === output).toBe(true)
    expect((await pawl('resume', 'r')).stdout === `${output}\n`).toBe(true)
  })

  test.each([
    [
      'throws outside any call',
      `setTimeout(() => { throw new Error('stray') }); await new Promise((r) => setTimeout(r, 9000))`,
    ],
    ['exits', 'process.exit(0)'],
    ['never settles', 'await new Promise(() => {})'],
  ])('is one JSON error when the app %s', async (_, source) => {
    const ended = await project({ 'app.mjs': source }).pawl('run', 'app.mjs', 'Hi', '--json')
    expect(ended).toMatchObject({ exit: 1, json: { error: { code: 'crashed' } } })
  })

  test('help and the version are answers too', async () => {
    const { pawl } = project()
    expect(await pawl('--help')).toMatchObject({
      exit: 0,
      stdout: expect.stringContaining('run <app> <task>'),
    })
    expect((await pawl('harness', 'apply', '--help', '--json')).json.help).toContain('--by')
    expect((await pawl('--version')).stdout).toMatch(/^\d+\.\d+\.\d+\n$/)
  })
})

describe('a wrong call or an unreadable input exits 2', () => {
  test.each([
    ['', /Name a command/],
    ['harness', /Name a command/],
    ['lsit', /Did you mean list/],
    ['run app.yaml', /argument 'task'/],
    ['run app.yaml two words', /Too many arguments/],
    ['run app.yaml Hi --fast', /--fast/],
    ['run app.yaml Hi --limit steps', /steps=400/],
    ['run app.yaml Hi --limit step=4 --model m --base-url http://127.0.0.1:1', /Valid choices: steps/],
    ['run app.yaml Hi --id ../x', /An id is/],
    ['run app.yaml Hi', /names no model/],
    ['run app.yaml Hi --model m', /no known provider/],
    ['run app.yaml Hi --model m --base-url nowhere', /not an http/],
    ['run app.yaml -', /empty/],
    ['run app.yaml @gone.txt', /gone.txt: ENOENT/],
    ['run app.yaml @wide.txt', /wide.txt: .*utf-8/],
    ['run app.yaml @huge.txt', /limit of 10 MB/],
    ['run gone.yaml Hi', /gone.yaml/],
    ['list --store=', /--store/],
    ['list --store app.yaml', /app.yaml/],
    ['list --status done', /completed/],
    ['rewind r --to 1.5', /whole number/],
    ['settle r p', /--done or --not-done/],
    ['settle r p --done --not-done', /cannot be used with/],
    ['approve r p --input {', /not valid JSON/],
    ['import nowhere', /nowhere/],
  ])('pawl %s', async (line, message) => {
    const { pawl, write } = project({ 'app.yaml': PLAIN_APP, 'wide.txt': Buffer.from('\ufeffHi', 'utf16le') })
    if (line.includes('huge')) write('huge.txt', Buffer.alloc(11 << 20, 'a'))
    const { exit, json } = await pawl(...line.split(' ').filter(Boolean), '--json')
    expect([exit, json.error.message]).toEqual([2, expect.stringMatching(message)])
  })
})

test('a wrong call is shown the usage of its verb', async () => {
  const { pawl } = project()
  expect((await pawl('harness', 'apply', 'rev-1')).stderr).toContain(
    'pawl harness apply [options] <app> <rev>',
  )
  expect((await pawl('run', 'app.yaml', 'two', 'words')).stderr).toContain('in quotes')
})

describe('a task', () => {
  test('is the same as text, as a file saved on Windows, and on standard input', async () => {
    const { cwd } = project({ 'app.mjs': scriptedApp(['Hello']), 'task.txt': '\ufeffÜber\r\ntwo\r\n' })
    const run = (task, input = '') =>
      pawl(['run', 'app.mjs', '--id', 'r', '--json', '--', task], { cwd, input })
    for (const ended of [await run('Über\ntwo'), await run('@task.txt'), await run('-', 'Über\ntwo\n')]) {
      expect(ended).toMatchObject({ exit: 0, json: { usage } })
    }
    expect(await run('--other')).toMatchObject({ exit: 1, json: { error: { code: 'task_mismatch' } } })
  })

  test('carries its attachments to the model', async () => {
    const server = await modelServer(['Seen'])
    const picture = Buffer.from('89504e470d0a1a0a', 'hex')
    const files = {
      'app.yaml': PLAIN_APP,
      'code.ts': 'let answer = 42',
      'Shot.PNG': picture,
      'a.zip': picture,
    }
    const { pawl } = project(files, { PAWL_MODEL: 'm', PAWL_BASE_URL: server.url })
    expect((await pawl('run', 'app.yaml', 'Look', '--file', 'a.zip')).exit).toBe(2)
    await pawl('run', 'app.yaml', 'Look', '--file', 'code.ts', '--file', 'Shot.PNG')
    expect(JSON.stringify(server.requests[0].body)).toMatch(
      /let answer = 42.*data:image\/png;base64,iVBORw0KGgo=/,
    )
  })
})

describe('a store', () => {
  test('is not made by looking at it', async () => {
    const { pawl, cwd } = project()
    expect(await pawl('list', '--json')).toMatchObject({ exit: 0, json: [] })
    expect(await pawl('show', 'r', '--json')).toMatchObject({
      exit: 1,
      json: { error: { code: 'run_not_found' } },
    })
    expect(existsSync(join(cwd, '.pawl'))).toBe(false)
  })

  test('holds no key, and neither does the output', async () => {
    const key = 'sk-0123456789abcdefghij'
    const server = await modelServer([{ status: 401, body: { error: { message: `Bad key ${key}` } } }])
    const { pawl, cwd } = project({ 'app.yaml': PLAIN_APP }, { PAWL_API_KEY: key })
    const ended = await pawl('run', 'app.yaml', 'Hi', '--model', 'm', '--base-url', server.url, '--json')
    expect(ended).toMatchObject({ exit: 3, json: { status: 'stopped', error: { code: 'model_auth' } } })
    expect(ended.stdout + ended.stderr + readFileSync(join(cwd, '.pawl/pawl.db'), 'latin1')).not.toContain(
      key,
    )
  })
})
