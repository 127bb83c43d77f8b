import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { execaNode } from 'execa'
import { startModelServer } from 'pawl-agent/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { appOf, calls, resultsSeen } from '../runs/support.ts'
import { call, openRuntime, scratch } from '../support/runtime.ts'

// Neither has the form of a key, so only knowing them can hide them.
const [KEY, TOKEN] = ['model/hunter-two', 'shop"hunter-three']
const BOTH = `${KEY} and ${TOKEN}`
const services = { credentials: { TOKEN } }
const fail = () => Promise.reject(new Error(BOTH))

const filesIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? readFileSync(join(folder, entry.name), 'latin1') : [],
  )
const leaksIn = (...texts) =>
  texts
    .flat()
    .join('\n')
    .match(/.{0,60}hunter.{0,20}/g) ?? []

/** Whatever of a secret is in the store's bytes, or in what `work` returned or threw. */
async function leaksOf(work, env = { PAWL_API_KEY: KEY }) {
  const folder = scratch()
  const runtime = await openRuntime({ store: join(folder, 'pawl.db'), env })
  const told = await work(runtime)
  await runtime.close()
  return leaksIn(filesIn(folder), inspect(told, { depth: null, maxStringLength: null }))
}

async function served(script) {
  const server = await startModelServer(script)
  onTestFinished(server.close)
  return server
}

test('a secret is hidden in tasks, context, results, errors and verdicts', async () => {
  const tools = {
    text: { run: () => BOTH },
    json: { run: () => ({ [TOKEN]: `https://shop.test/?key=${encodeURIComponent(KEY)}` }) },
    large: { run: () => BOTH.repeat(2000) },
    throws: { run: fail },
    found: { run: fail, lookup: () => BOTH },
    // The secret lies across the place where long output is cut.
    command: {
      command: [
        process.execPath,
        '-e',
        "console.error('x'.repeat(3988) + process.env.TOKEN); process.exit(1)",
      ],
    },
  }
  const checks = [
    { id: 'says', fn: ({ content }) => content !== 'One.' || BOTH },
    { id: 'throws', fn: ({ content }) => content !== 'One.' || fail() },
  ]
  const rest = {
    checks,
    adopt: { run: fail, lookup: fail },
    services: { ...services, context: { provide: () => BOTH } },
  }
  const app = appOf([calls(...Object.keys(tools)), 'One.', 'Two.'], tools, rest)
  const leaks = await leaksOf(async (runtime) => {
    const result = await runtime.run(app, BOTH)
    expect(result.pending).toMatchObject([{ name: 'adopt', reason: expect.stringContaining('[redacted]') }])
    return [result, app.model.requests]
  })
  expect(leaks).toEqual([])
})

test('and in what a person decides', async () => {
  const app = appOf([calls('pay', 'pay'), 'Done.'], { pay: { approval: true, run() {} } }, { services })
  const leaks = await leaksOf(async (runtime) => {
    const { id, pending } = await runtime.run(app, 'Go')
    await runtime.approve(id, pending[0].id, { input: { note: BOTH } })
    return runtime.deny(id, pending[1].id, { reason: BOTH })
  })
  expect(leaks).toEqual([])
})

test('and in what a model says, whose call does not run with a gap in it', async () => {
  const run = vi.fn()
  const app = appOf(
    [{ reasoning: BOTH, ...call('post', { note: BOTH }) }, BOTH],
    { post: { run } },
    { services },
  )
  const leaks = await leaksOf(async (runtime) => {
    const result = await runtime.run(app, 'Go')
    expect(result.output).toBe('[redacted] and [redacted]')
    return result
  })
  expect([leaks, run.mock.calls]).toEqual([[], []])
})

test("a command inherits the user's secrets, which are hidden, and none of Pawl's", async () => {
  const env = {
    SHOP_API_KEY: 'hunter-four-4444',
    SHOP_URL: 'mysql://shop:hunter-five-5555@db/shop',
    SHOP_PASSWORD: 'postgres',
    PAWL_TOKEN: 'short',
  }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  onTestFinished(vi.unstubAllEnvs)
  const command = ['sh', '-c', 'echo $SHOP_API_KEY $SHOP_URL $SHOP_PASSWORD $PAWL_TOKEN']
  const app = appOf([call('env'), 'Done.'], { env: { command } })
  expect(await leaksOf((runtime) => runtime.run(app, 'Go'), env)).toEqual([])
  expect(resultsSeen(app)[0].value).toBe('[redacted] mysql://shop:[redacted]@db/shop postgres')
})

test.each([
  ['instructions', { roles: { main: { instructions: `Use ${KEY}.` } } }],
  ['a command', { tools: { get: { command: ['fetch-orders', '--token', TOKEN] } } }],
])('an app with a secret in %s is refused', async (_, rest) => {
  const leaks = await leaksOf(async (runtime) => {
    const refusal = await runtime
      .run(appOf(['Done.'], {}, { services, ...rest }), 'Go')
      .catch((error) => error)
    expect(refusal.code).toBe('invalid_app')
    return refusal
  })
  expect(leaks).toEqual([])
})

test("a model object's own key is hidden, from a task, a tool and its server", async () => {
  const { url } = await served([
    call('env'),
    { status: 401, body: { error: { message: `${KEY} is wrong` } } },
  ])
  const model = createOpenAICompatible({ name: 'own', baseURL: url, apiKey: KEY })('small')
  const app = appOf([], { env: { run: () => ({ MY_KEY: KEY }) } }, { model })
  const leaks = await leaksOf(async (runtime) => {
    const result = await runtime.run(app, KEY)
    expect(result.error.code).toBe('model_auth')
    return result
  }, {})
  expect(leaks).toEqual([])
})

test('the command prints and stores no key, though its server echoes it in a retry and a refusal', async () => {
  const echo = (status) => ({
    status,
    headers: { 'retry-after-ms': '1' },
    body: { error: { message: `Bad ${KEY}` } },
  })
  const server = await served([[echo(500), echo(401)]])
  const cwd = scratch()
  writeFileSync(join(cwd, 'app.yaml'), 'id: shop\nversion: 1\nroles: { main: { instructions: Work. } }')
  const env = { PAWL_API_KEY: KEY, PAWL_BASE_URL: server.url, PAWL_MODEL: 'small', PAWL_STORE: 'pawl.db' }
  const cli = join(import.meta.dirname, '../../dist/cli/main.js')
  const { all, exitCode } = await execaNode(cli, ['run', 'app.yaml', 'Go'], {
    cwd,
    env,
    all: true,
    reject: false,
  })

  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${KEY}`))
  expect([exitCode, all]).toEqual([3, expect.stringContaining('Bad [redacted]')])
  expect(leaksIn(filesIn(cwd), all)).toEqual([])
})
