import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { check, loadApplication, readTasks, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test, vi } from 'vitest'
import { appWith } from '../mcp/support.ts'
import { appOf, hang, until } from '../runs/support.ts'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { adder, addingApp, firstText, overHttp, sums } from './world.ts'

const echo = () => scriptedModel(firstText)

test('an answer matches whatever its case and outer space, and failures are grouped by cause', async () => {
  const runtime = await openRuntime()
  const app = addingApp({ model: echo(), checks: [check.notMatch('polite', /rude/)], limits: { repairs: 0 } })
  const tasks = [
    { input: ' YES\n', expected: 'yes' },
    { input: 'no', expected: 'yes' },
    { input: 'maybe', expected: 'yes' },
    { input: 'rude', expected: 'rude' },
    { input: 'only checked' },
  ]
  const result = await runtime.eval(app, tasks)
  expect(result).toMatchObject({ tasks: 5, passed: 2, passRate: 0.4, errors: 0, usage: { modelCalls: 5 } })
  expect(result.interval).toEqual([0.1176, 0.7693])
  expect(result.failures.map(({ cause, count }) => [cause, count])).toEqual([
    ['wrong_answer', 2],
    ['check polite', 1],
  ])
  expect(await runtime.list()).toEqual([])
})

test("the app's grade decides, and a changed one reuses no score", async () => {
  const runtime = await openRuntime()
  const tasks = [{ input: 'ab' }, { input: 'abcd' }]
  const graded = (grade) => runtime.eval(addingApp({ model: echo(), grade }), tasks)
  expect(await graded(({ content }) => content.length / 4)).toMatchObject({ passed: 1, meanScore: 0.75 })
  expect(await graded(() => true)).toMatchObject({ passed: 2, reused: 0 })
  expect(await graded(() => JSON.parse(''))).toMatchObject({ passed: 0, errors: 2 })
  await expect(graded(() => 7)).rejects.toMatchObject({ code: 'invalid_score' })
})

test('an eval that could fail nothing is refused before it spends', async () => {
  const runtime = await openRuntime()
  const model = echo()
  await expect(runtime.eval(addingApp({ model }), [{ input: 'a' }])).rejects.toMatchObject({
    code: 'no_grader',
  })
  expect(model.requests).toEqual([])
})

test('an outage is no failure, and the same eval again pays only for what is missing', async () => {
  let down = true
  const { runtime, server } = await overHttp((request) =>
    down && firstText(request).startsWith('Add 3 ') ? { status: 503 } : adder(request),
  )
  const first = await runtime.eval(addingApp(), sums(10))
  expect(first).toMatchObject({ errors: 1, passRate: first.passed / 9 })
  down = false
  expect(await runtime.eval(addingApp(), sums(10))).toMatchObject({ errors: 0, reused: 9 })
  expect(server.requests).toHaveLength(11)
  expect(await runtime.eval(addingApp(), sums(10), { seed: 1 })).toMatchObject({ reused: 0 })
})

test('an eval that has finished is measured afresh, as what its tools call may have changed', async () => {
  let answer = 'right'
  const model = scriptedModel(({ step, prompt }) =>
    step ? prompt.at(-1).content[0].output.value : call('ask'),
  )
  const roles = { main: { instructions: '', tools: ['ask'] } }
  const app = addingApp({ model, roles, tools: { ask: { effect: 'read', run: () => answer } } })
  const [runtime, tasks] = [await openRuntime(), [{ input: 'One', expected: 'right' }]]
  expect(await runtime.eval(app, tasks)).toMatchObject({ passed: 1 })
  answer = 'wrong'
  expect(await runtime.eval(app, tasks)).toMatchObject({ passed: 0, reused: 0 })

  const examples = async () => (await runtime.harness.activity(app)).evals[1].failures[0].examples
  expect(await examples()).toMatchObject([{ input: 'One', answer: 'wrong' }])
  await runtime.delete((await examples())[0].run)
  expect(await examples()).toEqual([])
})

test('an unfinished eval is not resumed once a file that its app imports has changed', async () => {
  const folder = scratch()
  const write = (name, text) => writeFileSync(join(folder, name), text)
  write('app.ts', `import './tools.js'; export default ${JSON.stringify(addingApp())}`)
  write('tools.ts', "import './prices'")
  write('prices.ts', 'export const price = 1')
  const { runtime } = await overHttp((request) =>
    firstText(request).startsWith('Add 0') ? { status: 503 } : '7',
  )
  const app = await loadApplication(join(folder, 'app.ts'))
  const reused = async () => (await runtime.eval(app, sums(3))).reused
  expect([await reused(), await reused()]).toEqual([0, 2])
  write('prices.ts', 'export const price = 2')
  expect(await reused()).toBe(0)
})

test('an eval gives up on a model that is down', async () => {
  const { runtime, server } = await overHttp(() => ({ status: 401 }))
  const result = await runtime.eval(addingApp(), sums(500))
  expect(result).toMatchObject({ errors: 500, inconclusive: expect.stringContaining('in a row') })
  expect(server.requests.length).toBeLessThan(20)
})

test('a rollout reads and simulates, and touches nothing else of the app', async () => {
  const touched = []
  const touch = (name) => () => {
    touched.push(name)
    return name
  }
  const model = scriptedModel([call('look'), call('pay'), call('ask_human', { question: 'Sure?' }), 'done'])
  const app = addingApp({
    model,
    roles: { main: { instructions: '', tools: ['look', 'pay'], askHuman: { simulate: () => 'Sure.' } } },
    tools: {
      look: tool({ effect: 'read', artifact: true, run: touch('look') }),
      pay: tool({ approval: true, run: touch('pay'), simulate: touch('simulated') }),
    },
    adopt: { run: touch('adopt') },
    services: {
      candidates: { put: touch('put'), get: touch('get'), adopt: touch('adopt') },
      artifacts: { put: touch('put'), get: touch('get') },
      projector: { cursor: touch('cursor'), project: touch('project') },
    },
  })
  const runtime = await openRuntime()
  expect(await runtime.eval(app, [{ input: 'Go', expected: 'DONE' }])).toMatchObject({ passed: 1 })
  expect(touched).toEqual(['look', 'simulated'])
  expect(JSON.stringify(model.requests)).toContain('Sure.')
  expect(JSON.stringify(model.requests)).not.toContain('DONE')
})

test.each([
  ['a write', {}],
  ['an idempotent call', { effect: 'idempotent' }],
  ['a read that needs approval', { effect: 'read', approval: () => true }],
])('%s with no simulate is named at once, and never run or scored', async (_, declared) => {
  let runs = 0
  const app = addingApp({
    model: scriptedModel([call('pay'), 'done']),
    roles: { main: { instructions: '', tools: ['pay'] } },
    tools: { pay: tool({ ...declared, run: () => runs++ }) },
  })
  const runtime = await openRuntime()
  const progress = []
  const result = await runtime.eval(app, sums(1), { onProgress: (update) => progress.push(update) })
  expect(progress[0]).toMatchObject({ done: 0, unsimulated: ['pay'] })
  expect(result).toMatchObject({ passed: 0, errors: 1, inconclusive: expect.stringContaining('"pay"') })

  const [{ id }] = await runtime.list({ rollout: true })
  await runtime.resume(id, { limits: { steps: 50 } })
  await runtime.resume((await runtime.fork(id, { at: 4 })).id)
  await expect(runtime.migrate(id)).rejects.toMatchObject({ code: 'migration_refused' })
  expect(runs).toBe(0)
})

test('a task file inside a workspace is hidden from rollouts', async () => {
  const folder = scratch()
  writeFileSync(join(folder, 'tasks.csv'), 'input,expected\nGuess the word,swordfish\n')
  writeFileSync(join(folder, 'notes.txt'), 'Guess well.')
  const model = scriptedModel([call('search_files', { text: 'Guess' }), 'No idea.'])
  const roles = { main: { instructions: '', tools: ['search_files'] } }
  const runtime = await openRuntime()
  await runtime.eval(
    addingApp({ model, roles, workspace: { path: folder } }),
    await readTasks(join(folder, 'tasks.csv')),
  )
  expect(JSON.stringify(model.requests)).toContain('Guess well.')
  expect(JSON.stringify(model.requests)).not.toContain('swordfish')
})

test('a quality provider that is down gives errors, and the same eval later scores them', async () => {
  let up = false
  const quality = {
    check: (rules) =>
      up ? rules.map((rule) => ({ ...rule, verdict: 'pass' })) : Promise.reject(new Error('Down')),
  }
  const app = addingApp({ model: echo(), checks: [check.provided('fine')], services: { quality } })
  const [runtime, tasks] = [await openRuntime(), [{ input: 'One' }]]
  expect(await runtime.eval(app, tasks)).toMatchObject({ passed: 0, errors: 1 })
  up = true
  expect(await runtime.eval(app, tasks)).toMatchObject({ passed: 1, errors: 0 })
})

test('an MCP server that dies gives an error, and no score', async () => {
  const server = fileURLToPath(new URL('../mcp/fixtures/server.mjs', import.meta.url))
  const app = appWith({ command: [process.execPath, server], effect: 'read' }, [call('s_dies')])
  const evaluation = await (await openRuntime()).eval(app, [{ input: 'One', expected: 'Its answer.' }])
  expect(evaluation).toMatchObject({ errors: 1, failures: [{ cause: 'reply_lost', error: true }] })
})

test.each([
  [
    'a question',
    'ask_human',
    (simulate) => ({ role: { askHuman: simulate ? { simulate: () => 'Yes.' } : true } }),
  ],
  [
    'a tool, as a command',
    'pay',
    (simulate) => ({
      role: { tools: ['pay'] },
      tools: { pay: { run() {}, ...(simulate && { simulate: [process.execPath, '-p', '1'] }) } },
    }),
  ],
])('a simulation given to %s is used by the next eval', async (_, name, parts) => {
  const model = scriptedModel(({ step }) => (step ? 'Done.' : call(name, { question: 'May I?' })))
  const appFor = ({ role, ...rest }) =>
    addingApp({ model, roles: { main: { instructions: 'Ask.', ...role } }, ...rest })
  const [runtime, tasks] = [await openRuntime(), [{ input: 'One', expected: 'Done.' }]]
  expect((await runtime.eval(appFor(parts(false)), tasks)).inconclusive).toContain(name)
  expect(await runtime.eval(appFor(parts(true)), tasks)).toMatchObject({ passed: 1, errors: 0 })
})

test('time that runs out while a model is being retried is an outage', async () => {
  let down = true
  const script = (request) => (down ? { status: 503 } : firstText(request))
  const { runtime } = await overHttp(script, { retry: { baseDelay: 60_000 } })
  const [app, tasks] = [addingApp({ limits: { time: 5000 } }), [{ input: 'One', expected: 'One' }]]
  expect(await runtime.eval(app, tasks)).toMatchObject({
    errors: 1,
    failures: [{ cause: 'model_unavailable' }],
  })
  down = false
  expect(await runtime.eval(app, tasks)).toMatchObject({ passed: 1, errors: 0 })
})

test('a rollout that was cancelled is drawn again by the next eval', async () => {
  const runtime = await openRuntime()
  const look = vi.fn(() => 'seen').mockImplementationOnce(hang)
  const app = appOf([call('look'), 'Done.'], { look: { effect: 'read', run: look } })
  const tasks = [{ input: 'One', expected: 'Done.' }]
  const first = runtime.eval(app, tasks)
  await until(() => look.mock.calls.length)
  await runtime.cancel(look.mock.calls[0][1].runId)
  expect(await first).toMatchObject({ errors: 1 })
  expect(await runtime.eval(app, tasks)).toMatchObject({ passed: 1, errors: 0 })
})
