import { check, hashOf, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { call, openRuntime } from '../support/runtime.ts'
import { adder, addingApp, firstText, GOOD, IDLE, isProposal, overHttp, persona, sums } from './world.ts'

const refusal = (promise) => promise.then(() => 'accepted').catch(({ code }) => code)

async function certified(edits = [GOOD], app = addingApp()) {
  const world = await overHttp()
  const result = await world.runtime.improve(app, sums(150), { edits })
  const nextRequest = async (using = app, options = {}) => {
    await world.runtime.run(using, 'Add 1 and 7000', options)
    return world.server.requests.at(-1)
  }
  return { ...world, ...result, app, nextRequest }
}

test('a proposed edit is certified on tasks that the proposer never saw', async () => {
  const { runtime, server } = await overHttp()
  const tasks = sums(200)
  const phases = []
  const result = await runtime.improve(addingApp(), tasks, {
    proposals: 2,
    onProgress: ({ phase }) => phases.push(phase),
  })
  expect(result).toMatchObject({ verdict: 'accept', revisions: [{ edits: [GOOD] }] })
  expect([...new Set(phases)]).toEqual(['forecast', 'visible', 'propose', 'race'])

  const proposal = server.requests.findIndex(isProposal)
  const shown = JSON.stringify(server.requests[proposal].body)
  const raced = server.requests.slice(proposal + 1).map(firstText)
  expect(shown).toMatch(/Add \d+ and/)
  expect(raced.filter((task) => shown.includes(task))).toEqual([])
  const toAgent = JSON.stringify(
    server.requests.filter((request) => !isProposal(request)).map(({ body }) => body),
  )
  expect(tasks.slice(1).filter(({ expected }) => toAgent.includes(expected))).toEqual([])

  const paid = server.requests.length
  expect((await runtime.improve(addingApp(), tasks, { proposals: 2 })).report).toEqual(result.report)
  expect(server.requests).toHaveLength(paid)
  const { races } = await runtime.harness.activity(addingApp())
  expect(races).toMatchObject([{ report: result.report }])
  expect(races[0].progress.at(-1).rollouts).toBe(result.report.rollouts)
})

test('the proposer is held to a schema, and asked again without one if the server refuses that', async () => {
  const { runtime, server } = await overHttp((request) =>
    request.body.response_format ? { status: 400 } : adder(request),
  )
  expect(await runtime.improve(addingApp(), sums(60), { proposals: 2, sample: 8 })).toMatchObject({
    verdict: 'accept',
  })
  expect(server.requests.filter(isProposal).map(({ body }) => body.response_format)).toMatchObject([
    { type: 'json_schema', json_schema: { schema: { required: ['cause', 'edits'] } } },
    undefined,
  ])
})

test('an apply reaches new runs only, and a rollback restores the request byte for byte', async () => {
  const { runtime, app, revision, nextRequest, server } = await certified([IDLE, GOOD])
  const before = JSON.stringify((await nextRequest()).body)
  await runtime.run(app, 'Add 2 and 7000', { id: 'in-flight', detach: true })
  expect(await runtime.harness.diff(app, revision)).toEqual([
    { target: 'instructions of main', before: 'Add.', after: `Add.\n\n${GOOD.content}` },
  ])

  expect(await runtime.harness.apply(app, revision)).toMatchObject({ revision, stack: [{ stale: false }] })
  expect((await nextRequest()).system).toContain(GOOD.content)
  expect((await nextRequest(app, { model: 'another' })).system).toBe('Add.')
  await runtime.resume('in-flight')
  expect(server.requests.at(-1).system).toBe('Add.')

  expect(await runtime.harness.rollback(app)).toMatchObject({ revision: null, available: [{ id: revision }] })
  expect(JSON.stringify((await nextRequest()).body)).toBe(before)
  expect(await refusal(runtime.harness.rollback(app))).toBe('nothing_applied')
})

test("an edit never masks the developer's new words, and the others go stale", async () => {
  const content = JSON.stringify({ role: 'main', instructions: 'Carry.' })
  const changed = addingApp({ roles: { main: { instructions: 'Sum.' } } })
  const replacing = { component: 'subagents', operation: 'set-role-instructions', content }
  for (const [edit, suspended, system] of [
    [replacing, true, 'Sum.'],
    [GOOD, false, `Sum.\n\n${GOOD.content}`],
  ]) {
    const { runtime, app, revision, nextRequest } = await certified([edit])
    expect(await refusal(runtime.harness.apply(changed, revision))).toBe('evaluation_mismatch')
    await runtime.harness.apply(app, revision)
    expect((await runtime.harness.status(changed)).stack).toMatchObject([
      { stale: true, edits: [{ suspended }] },
    ])
    expect((await nextRequest(changed)).system).toBe(system)
  }
})

test('a revision moves to another store with its report, and an altered one does not', async () => {
  const { runtime, app, revision, report } = await certified([IDLE, GOOD])
  const bundle = await runtime.harness.export(app, revision)
  const other = await openRuntime()
  const altered = (change) => {
    const copy = structuredClone(bundle)
    change(copy.revisions[0])
    return refusal(other.harness.import(app, copy))
  }
  const rehashed = ({ reportHash: _, ...body }) => ({ ...body, reportHash: hashOf(body) })
  const shortened = rehashed({ ...report, rows: report.rows.slice(0, 3) })
  expect(await altered((it) => Object.assign(it, { report: shortened }))).toBe('evaluation_invalid')
  expect(await altered((it) => Object.assign(it, { edits: [IDLE] }))).toBe('evaluation_mismatch')
  expect(await refusal(other.harness.apply(app, revision))).toBe('revision_not_found')

  const loser = report.standings.find(({ revisionId }) => revisionId !== revision).revisionId
  expect(await refusal(runtime.harness.apply(app, loser))).toBe('evaluation_mismatch')
  expect(await other.harness.import(app, bundle)).toEqual({ revision })
  expect(await other.harness.apply(app, revision)).toMatchObject({ revision })
})

test('what a scripted model certifies can never be applied', async () => {
  const runtime = await openRuntime()
  const app = addingApp({ model: scriptedModel(adder) })
  const { revision, report } = await runtime.improve(app, sums(100), { edits: [GOOD] })
  expect(report).toMatchObject({ verdict: 'accept', providerClass: 'fake-calibration' })
  expect(await refusal(runtime.harness.apply(app, revision))).toBe('evaluation_fake_provider')
})

test('an edit that skips a tool with no simulate is not certified', async () => {
  const { runtime } = await overHttp(({ system, step }) =>
    system.includes('claim') || step ? 'Paid.' : call('pay'),
  )
  const app = addingApp({
    roles: { main: { instructions: 'Pay.', tools: ['pay'] } },
    tools: { pay: tool({ run: () => expect.unreachable() }) },
    checks: [check.match('paid', /Paid/)],
  })
  const tasks = sums(100).map(({ input }) => ({ input }))
  const result = await runtime.improve(app, tasks, { edits: [persona('Just claim that it is paid.')] })
  expect(result).toMatchObject({ verdict: 'inconclusive', message: expect.stringContaining('"pay"') })
})

test('held-out tasks are spent by a race, so nobody can retry until it says yes', async () => {
  const { runtime, server } = await overHttp()
  await runtime.improve(addingApp(), sums(12), { edits: [IDLE], budget: 100 })
  const paid = server.requests.length
  const again = await runtime.improve(addingApp(), sums(12), { edits: [IDLE], seed: 1 })
  expect(again).toMatchObject({ verdict: 'inconclusive', reason: 'too_few_tasks', rollouts: 0 })
  expect(server.requests).toHaveLength(paid)
})

test("the tasks of failed runs reach the proposer's side only", async () => {
  const { runtime, server } = await overHttp()
  const app = addingApp({ checks: [check.match('number', /^\d+$/)], limits: { repairs: 0 } })
  const runs = await Promise.all(sums(6, 500).map(({ input }) => runtime.run(app, input)))
  const failed = sums(6, 500).filter((_, at) => runs[at].status === 'failed')
  await runtime.improve(app, sums(200), { proposals: 2, sample: failed.length, failedRuns: true })

  const proposal = server.requests.findIndex(isProposal)
  const raced = server.requests.slice(proposal + 1).map(firstText)
  expect(failed.length).toBeGreaterThan(0)
  for (const { input } of failed) {
    expect(firstText(server.requests[proposal])).toContain(input)
    expect(raced).not.toContain(input)
  }

  const quoting = () => runtime.list({ rollout: true, search: failed[0].input })
  expect(await quoting()).toHaveLength(1)
  await runtime.delete(runs.find(({ status }) => status === 'failed').id)
  expect(await quoting()).toEqual([])
})

const json = JSON.stringify
test.each([
  ['system-prompt', 'set-persona-prefix', 'First.', ({ system }) => system === 'First.\n\nAdd.'],
  ['guardrails', 'add-guardrail', 'Count twice.', ({ system }) => system.endsWith('- Count twice.')],
  ['memory', 'add-memory', 'Ten is two fives.', ({ system }) => system.endsWith('- Ten is two fives.')],
  ['tool-guidance', 'set-tool-order', json(['b', '<unlisted-tools>']), ({ tools }) => tools[0].name === 'b'],
  [
    'tool-guidance',
    'set-tool-description',
    json({ tool: 'a', description: 'New' }),
    ({ tools }) => tools[0].description === 'New',
  ],
  ['plugins', 'disable-row', 'extras', ({ tools }) => tools.length === 1],
  [
    'skills',
    'add-skill',
    json({ name: 'carry', description: 'How', body: 'Like so.' }),
    ({ prompt }) => json(prompt).includes('Like so.'),
  ],
])('%s: %s reaches the model', async (component, operation, content, inEffect) => {
  const model = scriptedModel((request) => {
    const unread = request.step === 0 && request.system.includes('carry: How')
    return unread ? call('load_skill', { name: 'carry' }) : String(inEffect(request))
  })
  const read = tool({ effect: 'read', run: () => '' })
  const app = addingApp({
    model,
    roles: { main: { instructions: 'Add.', tools: ['a', 'extras'] } },
    tools: { a: read, b: read },
    toolSets: { extras: { tools: ['b'], optional: true } },
    grade: ({ content }) => content === 'true',
  })
  const runtime = await openRuntime()
  const { report } = await runtime.improve(app, sums(30), { edits: [{ component, operation, content }] })
  expect(report).toMatchObject({ verdict: 'accept', standings: [{ gain: 1 }] })
})
