import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test } from 'vitest'
import { PLAIN_APP, project, start } from '../cli/pawl.ts'
import { appOf } from '../runs/support.ts'
import { call, openRuntime } from '../support/runtime.ts'
import { flood, LISTINGS, resultStart } from './flood.mjs'
import { failure, pawlUnder, preload } from './support.ts'

const MB = 1024 * 1024
const HEAP = '--max-old-space-size=192'
/** Buffers are outside the heap, so the whole process is measured too. */
const MOST_MEMORY = 512 * MB
const REPORT_USAGE = `process.on('exit', () => console.error('usage', JSON.stringify(process.resourceUsage())))`

/** Runs the command in a folder with these files, under a cap on its heap and on its processor time. */
async function capped(args, files = {}, { feed = '', prepare = (_) => {}, env = {} } = {}) {
  const { cwd } = project({ 'plain.yaml': PLAIN_APP, 'app.json': app(), ...files })
  await prepare(cwd)
  const line = `ulimit -t 8; ${feed} exec "$@"`
  const ended = await pawlUnder(args, { cwd, line, env, node: [HEAP, ...preload(REPORT_USAGE)] })
  expect(ended.stderr).toMatch(/^usage /m)
  const usage = JSON.parse(/^usage (.*)/m.exec(ended.stderr)[1])
  expect(usage.maxRSS * 1024).toBeLessThan(MOST_MEMORY)
  return ended
}

function app(parts = {}, script: unknown[] = ['Done.']) {
  const roles = { main: { instructions: '', tools: Object.keys(parts.tools ?? parts.mcp ?? {}) } }
  return JSON.stringify({ id: 'app', version: '1', model: { script }, roles, ...parts })
}

const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels)
const lines = (count, lineOf) => Array.from({ length: count }, (_, index) => lineOf(index)).join('\n')
const endless = (name) => ({ prepare: (cwd) => symlinkSync('/dev/zero', join(cwd, name)) })
const TOO_DEEP = failure('too_deep', /128 levels/)
const tooLarge = (limit) => failure('too_large', new RegExp(`over the limit of ${limit}`))

async function listen(handle) {
  const server = createServer(handle)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

describe('an app file', () => {
  const run = ['run', 'bad.yaml', 'Go']
  const laughs = lines(30, (n) => `a${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : 'ha')}]`)

  test('that never ends', async () => {
    expect((await capped(run, {}, endless('bad.yaml'))).error).toMatchObject(
      failure('invalid_app', /not a file/),
    )
  })

  test.each([
    ['of aliases that multiply', laughs, failure('invalid_app', /alias/)],
    [
      'of merges that multiply',
      lines(40, (n) => `a${n}: &a${n} {<<: [${n ? `*a${n - 1}, *a${n - 1}` : '{}'}]}`),
      failure('invalid_app', /alias/),
    ],
    ['that holds itself', 'a: &a [*a, *a]', TOO_DEEP],
    ['of nothing but brackets', nested(MB / 2), TOO_DEEP],
    ['of nothing but dashes', '- '.repeat(MB / 2), TOO_DEEP],
    ['of 50,000 keys', lines(50_000, (n) => `k${n}: 1`), failure('invalid_app', /k0/)],
    ['of 20,000 aliases', '- [&a 1, *a]\n'.repeat(20_000), failure('invalid_app', /1000 aliases/)],
    ['of 300,000 mistakes', ']\n'.repeat(300_000), failure('invalid_app', /:1:1/)],
  ])('%s', async (_, source, expected) => {
    const { error } = await capped(run, { 'bad.yaml': source })
    expect(error).toMatchObject(expected)
    expect(error.message.length).toBeLessThan(10_000)
  })
})

describe('a task that never ends', () => {
  test.each([
    ['on standard input', ['-'], { feed: 'yes |' }],
    ['in a file', ['@task.txt'], endless('task.txt')],
    ['in an attachment', ['Go', '--file', 'task.txt'], endless('task.txt')],
  ])('%s', async (_, task, options) => {
    expect((await capped(['run', 'app.json', ...task], {}, options)).error).toMatchObject(tooLarge('10 MB'))
  })
})

describe('a task file', () => {
  const evaluate = (file, files, options = {}) =>
    capped(['eval', 'app.json', '--tasks', file], files, options)
  const row = '{"input":"a","expected":"b"}'
  test.each([
    ['tasks.csv', () => `input,expected\n${'a,b\n'.repeat(1e6)}a,b`],
    ['tasks.jsonl', () => `${row}\n`.repeat(1e6) + row],
    ['tasks.json', () => `[${`${row},`.repeat(1e6)}${row}]`],
    ['wrapped.json', () => `{"tasks":[${`${row},`.repeat(1e6)}${row}]}`],
  ])('of a million rows and one, as %s', async (file, content) => {
    expect((await evaluate(file, { [file]: content() })).error).toMatchObject(tooLarge('1,000,000 rows'))
  })

  test('of a gigabyte', async () => {
    const prepare = (cwd) => truncateSync(join(cwd, 't.csv'), 1024 * MB)
    expect((await evaluate('t.csv', { 't.csv': '' }, { prepare })).error).toMatchObject(tooLarge('500 MB'))
  })

  test('of nothing but brackets', async () => {
    expect((await evaluate('t.json', { 't.json': nested(5 * MB) })).error).toMatchObject(TOO_DEEP)
  })
})

describe('an edit file', () => {
  const improve = ['improve', 'app.json', '--tasks', 't.csv', '--edits', 'edits.json']
  test('that never ends', async () => {
    expect((await capped(improve, {}, endless('edits.json'))).error).toMatchObject(tooLarge('50 MB'))
  })
  test('of nothing but brackets', async () => {
    expect((await capped(improve, { 'edits.json': nested(5 * MB) })).error).toMatchObject(TOO_DEEP)
  })
})

describe('a result that never ends', () => {
  const unknown = [{ kind: 'outcome_unknown', reason: expect.stringMatching(/over the limit of 50 MB/) }]
  const calling = (name, parts) =>
    capped(['run', 'app.json', 'Go'], { 'app.json': app(parts, [call(name), 'Done.']) })

  test('from a command', async () => {
    const { pending } = await calling('dump', { tools: { dump: { command: ['yes'] } } })
    expect(pending).toMatchObject(unknown)
  })

  test("is not what a command's long log is", async () => {
    const command = ['sh', '-c', 'yes | head -c 300000000 >&2']
    expect((await calling('dump', { tools: { dump: { command } } })).output).toBe('Done.')
  })

  test('from an MCP server on stdio', async () => {
    const command = [process.execPath, join(import.meta.dirname, 'flood.mjs')]
    expect((await calling('s_dump', { mcp: { s: { command } } })).pending).toMatchObject(unknown)
  })

  test.each([
    ['application/json', ''],
    ['text/event-stream', 'data: '],
  ])('from an MCP server over HTTP, as %s', async (type, prefix) => {
    const url = await listen(async (request, response) => {
      const { id, method } = JSON.parse((await text(request)) || '{}')
      const begin = (type) => response.writeHead(200, { 'content-type': type })
      if (method === 'tools/call') return flood(begin(type), prefix + resultStart(id), 'x')
      if (!LISTINGS[method]) return response.writeHead(method?.startsWith('notifications') ? 202 : 405).end()
      begin('application/json').end(JSON.stringify({ jsonrpc: '2.0', id, result: LISTINGS[method] }))
    })
    expect((await calling('s_dump', { mcp: { s: { url } } })).pending).toMatchObject(unknown)
  })
})

describe("a model's reply that never ends", () => {
  const event = (delta) => `data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`
  const page = 'x'.repeat(60_000)
  const args = (piece) => ({ tool_calls: [{ index: 0, id: 'c', function: { name: 'f', arguments: piece } }] })
  test.each([
    ['in its text', 200, '', event({ content: page })],
    ['in its arguments', 200, event(args('{"a":"')), event(args(page))],
    ['in one line', 200, 'data: ', 'x'],
    ['in one event', 200, '', `data: ${page}\n`],
    ['in an error', 400, '', `${page}\n\n`],
  ])('%s', async (_, status, opening, piece) => {
    const url = await listen((_, response) => flood(response.writeHead(status), opening, piece))
    const { error } = await capped(['run', 'plain.yaml', 'Go', '--model', 'm', '--base-url', url])
    expect(error).toMatchObject(tooLarge('50 MB'))
  })
})

describe('an export', () => {
  const exported = (change) => ({
    async prepare(cwd) {
      const [runtime, folder] = [await openRuntime(), join(cwd, 'run')]
      await runtime.export((await runtime.run(appOf(['Done.']), 'Go')).id, folder)
      change(join(folder, 'journal.jsonl'), join(folder, 'manifest.json'))
    },
  })
  const rehashed = (journal, manifest) => {
    const listing = JSON.parse(readFileSync(manifest, 'utf8'))
    listing.files['journal.jsonl'] =
      `sha256:${createHash('sha256').update(readFileSync(journal)).digest('hex')}`
    writeFileSync(manifest, JSON.stringify(listing))
  }
  const unending = (file) => symlinkSync('/dev/zero', rmSync(file) ?? file)
  test.each([
    ['whose manifest never ends', (_, manifest) => unending(manifest), tooLarge('50 MB')],
    ['whose journal never ends', (journal) => unending(journal), failure('export_tampered', /is missing/)],
    ['with a line of a gigabyte', (journal) => truncateSync(journal, 1024 * MB), tooLarge('320 MB')],
    [
      'of nothing but brackets',
      (journal, manifest) => rehashed(writeFileSync(journal, nested(5 * MB)) ?? journal, manifest),
      TOO_DEEP,
    ],
  ])('%s', async (_, change, expected) => {
    expect((await capped(['import', 'run'], {}, exported(change))).error).toMatchObject(expected)
  })
})

async function cappedServer(heap = HEAP) {
  const { cwd } = project({ 'app.json': app() })
  const server = start(['serve', 'app.json', '--port', '0'], {
    cwd,
    node: [heap],
    env: { PAWL_TOKEN: 'a-token-for-this-test-only' },
  })
  await server.until('http://')
  const url = new URL('/api/runs', /http:\S+/.exec(server.heard.stdout)[0])
  const headers = { authorization: 'Bearer a-token-for-this-test-only' }
  return {
    post: async (body) => (await fetch(url, { method: 'POST', headers, body, duplex: 'half' })).json(),
    show: async (id) => (await fetch(`${url}/${id}`, { headers })).json(),
  }
}

test('a server refuses a body that never ends, or is nothing but brackets, and goes on serving', async () => {
  const { post } = await cappedServer()
  const chunk = new Uint8Array(MB)
  expect((await post(new ReadableStream({ pull: (stream) => stream.enqueue(chunk) }))).error).toMatchObject(
    tooLarge('12 MB'),
  )
  expect((await post(nested(5 * MB))).error).toMatchObject(TOO_DEEP)
  expect((await post('{"task":"Go"}')).id).toBeDefined()
})

test('a server shows more large runs than its heap could hold at once', async () => {
  const { post, show } = await cappedServer('--max-old-space-size=64')
  const body = JSON.stringify({ task: 'x'.repeat(MB) })
  for (let count = 0; count < 64; count++) {
    const { id } = await post(body)
    expect((await show(id)).id).toBe(id)
  }
})
