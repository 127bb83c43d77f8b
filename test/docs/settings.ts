import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import Database from 'better-sqlite3'
import { expect, onTestFinished } from 'vitest'
import { call } from '../support/runtime.ts'
import { root } from './blocks.ts'

// What a reader of each page would have at hand, and what must come of following it.

const lastText = ({ prompt }) => JSON.stringify(prompt.at(-1))

/** A model for the starter app. */
const clerk = (request) =>
  request.step === 0 && request.tools.some(({ name }) => name === 'order')
    ? call('order', { id: 'A-1042' })
    : 'It has shipped.'

/** A target that keeps what it is sent in a file, with the key that came with it. */
const ledger = (name, put, find) => `import { appendFile, readFile } from 'node:fs/promises'
  export const ${name} = {
    ${put}: (what: string, options: { key: string; signal?: AbortSignal }) =>
      appendFile('${name}.log', options.key + ' ' + what + '\\n'),
    ${find}: async (key: string) =>
      (await readFile('${name}.log', 'utf8').catch(() => '')).split('\\n').find((line) => line.startsWith(key)),
  }`

/** An MCP server over HTTP, with one tool. */
async function tracker() {
  const results = {
    initialize: {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 't', version: '1' },
    },
    'tools/list': { tools: [{ name: 'get_issue', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'A bug.' }] },
  }
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end()
    if (request.headers.authorization !== 'Bearer for-the-tracker') return response.writeHead(401).end()
    const { id, method } = await json(request)
    if (id === undefined) return response.writeHead(202).end()
    const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'No.' } }
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

const PICTURE = readFileSync(join(root, 'docs/images/inspector.png'))

const guardrail = (content) => ({ component: 'guardrails', operation: 'add-guardrail', content })

const csv = (count) =>
  `input,expected\n${Array.from({ length: count }, (_, n) => `Card ${n},card_arrival\n`).join('')}`

const SETTINGS = {
  'README.md': () => ({
    before: (type) =>
      type(
        'git init -q && git -c user.name=test -c user.email=test@example.com commit --allow-empty -m Faster',
      ),
    model: (request) =>
      [call('commits'), lastText(request).includes('Faster') && 'TODO', 'Faster.'][request.step],
    async after({ type, contents }) {
      await type("pawl run app.ts 'Notes for 1.3' --id notes-1.3")
      expect(contents('NOTES.md')).toBe('Faster.')
    },
  }),

  'docs/getting-started.md': () => ({
    given: {},
    env: { PAWL_BASE_URL: '' },
    replace: { 'ANTHROPIC_API_KEY=YOUR_KEY': 'PAWL_BASE_URL=$ANTHROPIC_BASE_URL' },
  }),

  'docs/applications.md': async () => ({
    files: {
      'cms.ts': ledger('cms', 'publish', 'findByKey'),
      'git.ts': 'export const listCommits = async (since: string, _: AbortSignal) => [since]',
      'commits.mjs': 'process.stdin.pipe(process.stdout)',
      'publish.mjs': "import fs from 'node:fs'; fs.appendFileSync('published.json', fs.readFileSync(0))",
      'tickets/1.txt': 'It broke.',
    },
    env: { PAWL_MODEL: 'any', TRACKER_TOKEN: 'for-the-tracker' },
    replace: { 'https://tracker.example': await tracker() },
    model({ step, tools }) {
      const inputs = {
        commits: { since: 'v1' },
        files_read_text_file: { path: '1.txt' },
        tracker_get_issue: {},
      }
      const calls = tools.flatMap(({ name }) => (inputs[name] ? { name, input: inputs[name] } : []))
      return step === 0 && calls.length ? { calls } : 'Faster.'
    },
    after({ contents }) {
      expect(contents('cms.log')).toMatch(/^\S+ Faster.\n$/)
      expect(JSON.parse(contents('published.json'))).toMatchObject({ content: 'Faster.' })
    },
  }),

  'docs/models.md': () => ({
    files: { 'yesterday.png': PICTURE, 'today.png': PICTURE },
    model: (request) =>
      request.step === 0 && request.tools[0]?.name === 'today' ? call('today') : clerk(request),
    replace: { 'http://127.0.0.1:8089/v1': '$PAWL_BASE_URL' },
  }),

  'docs/guarantees.md': () => ({
    files: {
      'bank.ts': ledger('bank', 'refund', 'findRefund'),
      'app.ts': `import { refund } from './refund.ts'
        const roles = { main: { instructions: '', tools: ['refund'] } }
        export default { id: 'a', version: '1', model: 'any', roles, tools: { refund } }`,
    },
    model: ({ step }) => (step ? 'Done.' : call('refund', { order: 'A-1' })),
    async after({ type, contents }) {
      await type('pawl run app.ts Refund')
      expect(contents('bank.log')).toMatch(/^\S+ A-1\n$/)
    },
  }),

  'docs/events.md': () => ({
    after({ folder }) {
      const database = new Database(join(folder, 'site.db'))
      expect(database.prepare('SELECT candidate FROM answered').all()).toEqual([{ candidate: 'c2' }])
      database.close()
    },
  }),

  'docs/improving.md': () => ({
    files: { 'tasks.csv': csv(60) },
    env: { PAWL_MODEL: 'any' },
    model({ system }) {
      if (system.startsWith('You improve'))
        return JSON.stringify({ edits: [guardrail('Give only its category.')] })
      return system.includes('category') ? 'card_arrival' : 'It is about a card.'
    },
  }),

  'docs/workspace.md': () => ({
    files: {
      'repository/package.json': '{ "scripts": { "test": "grep 42 answer" } }',
      'repository/answer': '41',
    },
    model: ({ step }) => (step ? 'Done.' : call('write_file', { path: 'answer', content: '42' })),
    after: ({ contents }) => expect(contents('repository/answer')).toBe('42'),
  }),

  'docs/operations.md': () => ({ files: { 'tasks.csv': csv(2) } }),
}

export const settingOf = async (page) => ({ model: clerk, ...(await SETTINGS[page]?.()) })
