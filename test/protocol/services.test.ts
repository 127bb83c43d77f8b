import { check } from 'pawl-agent'
import { describe, expect, test, vi } from 'vitest'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { appOf, runOf, textOf } from './support.ts'

function shelf() {
  const bodies = new Map()
  const put = ({ handle }, content) => bodies.set(handle, content)
  return { bodies, put, get: ({ handle }) => bodies.get(handle), adopt: vi.fn(() => 'Live.') }
}

const facts = { effect: 'read', artifact: true, run: () => 'A fact.' }
const question = call('ask_human', { question: 'Go on?' })

async function answered({ runtime, result }) {
  await runtime.answer('r', result.pending[0].id, 'Yes.')
  return runtime.resume('r')
}

describe('a context provider', () => {
  test('is asked once for each contract, and a resumed run sees what it said then', async () => {
    let asked = 0
    const provide = ({ role, contract }) => `Note ${++asked} for ${role} on ${contract.objective}`
    const app = appOf([question, 'One.', 'Two.'], {
      role: { askHuman: true },
      services: { context: { provide } },
    })
    const run = await runOf(app, 'First')
    await answered(run)
    await run.runtime.send('r', 'Second')
    const users = app.model.requests.at(-1).prompt.filter(({ role }) => role === 'user')
    expect(users.map(textOf)).toEqual([
      'First\n\nNote 1 for main on First',
      'Second\n\nNote 2 for main on Second',
    ])
  })

  test('that fails stops the run before the model is asked', async () => {
    const provide = vi.fn().mockRejectedValueOnce(new Error('Down.'))
    const { runtime, result } = await runOf(appOf(['Ok.'], { services: { context: { provide } } }))
    expect(result).toMatchObject({
      status: 'stopped',
      error: { code: 'service_failed' },
      usage: { modelCalls: 0 },
    })
    expect((await runtime.resume('r')).output).toBe('Ok.')
  })
})

test.each([
  ['no longer matches its hash', (bodies) => bodies.set('a1', 'A lie.')],
  ['is missing', (bodies) => bodies.clear()],
])('a cited artifact that %s fails the report, in the evidence scope', async (reason, damage) => {
  const artifacts = shelf()
  const role = { tools: ['facts'], askHuman: true }
  const run = await runOf(
    appOf([call('facts'), question, 'Ok.'], {
      role,
      tools: { facts },
      limits: { repairs: 0 },
      services: { artifacts },
    }),
  )
  expect([...artifacts.bodies]).toEqual([['a1', 'A fact.']])
  damage(artifacts.bodies)
  expect((await answered(run)).error.code).toBe('validation_failed')
  expect((await run.show()).candidates[0].validations[0].results).toMatchObject([
    { rule_id: 'citations', scope: 'evidence', verdict: 'fail', reason: expect.stringContaining(reason) },
  ])
})

describe('a candidate repository', () => {
  test('is not asked to adopt a candidate that was altered after it passed', async () => {
    const candidates = shelf()
    const altering = check.fn('good', () => !!candidates.bodies.set('c1', 'Altered.'))
    const { runtime, result, events } = await runOf(
      appOf(['Good.'], { checks: [altering], services: { candidates } }),
    )
    expect(result).toMatchObject({ status: 'stopped', output: null, error: { code: 'candidate_altered' } })
    expect((await events()).slice(-2).map(({ type }) => type)).toEqual(['report.validated', 'run.stopped'])
    expect(candidates.adopt).not.toHaveBeenCalled()

    candidates.bodies.set('c1', 'Good.')
    expect((await runtime.resume('r')).output).toBe('Good.')
  })

  test("yields to the app's adopt, whose approval does not cover an alteration", async () => {
    const [candidates, run] = [shelf(), vi.fn()]
    const { runtime, result } = await runOf(
      appOf(['Good.'], { adopt: { run, approval: true }, services: { candidates } }),
    )
    await runtime.approve('r', result.pending[0].id)
    candidates.bodies.set('c1', 'Altered.')
    expect((await runtime.resume('r')).error.code).toBe('candidate_altered')
    candidates.bodies.set('c1', 'Good.')
    await runtime.resume('r')
    expect(run.mock.calls.map(([{ content }]) => content)).toEqual(['Good.'])
    expect(candidates.adopt).not.toHaveBeenCalled()
  })

  test('whose adoption fails is asked again under the same operation id', async () => {
    const candidates = shelf()
    candidates.adopt.mockRejectedValueOnce(new Error('Down.'))
    const { runtime, result } = await runOf(appOf(['Good.'], { services: { candidates } }))
    expect(result).toMatchObject({ status: 'stopped', error: { code: 'adoption_failed' } })
    expect((await runtime.resume('r')).output).toBe('Good.')
    const [first, second] = candidates.adopt.mock.calls
    expect(second).toEqual(first)
  })
})

test("an export carries the bodies that the app's services hold, to services that lack them", async () => {
  const script = [
    call('facts'),
    call('submit_candidate', { content: 'Good.' }),
    question,
    call('submit_task_report', { selected: 'c1' }),
  ]
  const role = { tools: ['facts'], drafts: true, askHuman: true }
  const build = () =>
    appOf(script, { role, tools: { facts }, services: { artifacts: shelf(), candidates: shelf() } })
  const [folder, app] = [scratch(), build()]
  await (await runOf(build())).runtime.export('r', folder)

  const runtime = await openRuntime({ applications: [app] })
  expect((await answered({ runtime, result: await runtime.import(folder) })).output).toBe('Good.')
  expect([...app.services.candidates.bodies]).toEqual([['c1', 'Good.']])
})

test('a run is blocked, with nothing written, while a service that it began with is missing', async () => {
  const { runtime, result, events } = await runOf(
    appOf([question], { role: { askHuman: true }, services: { artifacts: shelf() } }),
  )
  await runtime.answer('r', result.pending[0].id, 'Yes.')
  const before = await events()
  const { status, error } = await runtime.resume('r', { app: appOf([], { role: { askHuman: true } }) })
  expect([status, error.message]).toEqual([
    'blocked',
    expect.stringContaining('services.artifacts is missing'),
  ])
  expect(await events()).toEqual(before)
})

test('a role gets the tools of its sets, each once, and can call no other', async () => {
  const tools = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, { effect: 'read', run: () => name }]))
  const app = appOf([call('b'), call('c'), call('pair'), 'Ok.'], {
    role: { tools: ['pair', 'a'] },
    tools,
    toolSets: { pair: { tools: ['a', 'b'] } },
  })
  const { told } = await runOf(app)
  expect(app.model.requests[0].tools.map(({ name }) => name)).toEqual(['a', 'b'])
  expect(await told()).toEqual([
    'b',
    ...['c', 'pair'].map((name) => `There is no tool "${name}". Valid choices: a, b.`),
  ])
})
