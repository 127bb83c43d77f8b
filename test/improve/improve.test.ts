import fc from 'fast-check'
import { beforeAll, describe, expect, test } from 'vitest'
import { hashOf } from '../../src/core/hash.ts'
import { improve } from '../../src/improve/improve.ts'
import { recompute, verifyReport } from '../../src/improve/race/report.ts'
import { distinctTasks, splitTasks, taskHash } from '../../src/improve/task.ts'
import { edit, memoryHost, noisyAgent, tasks } from './host.ts'

const [good, alsoGood, useless] = [edit('A good rule.'), edit('Another good rule.'), edit('Be nice.')]
const racedOn = ({ preregistration, rows }) => preregistration.order.slice(0, rows.length)
const scored = (score, tokens = 100) => ({ status: 'scored', score, tokens })
const onlyEditsPass = ({ edits }) => scored(Number(edits.length > 0))

describe('the split', () => {
  test('has each task once, on a side that depends on nothing but the task', () => {
    const property = fc.property(fc.array(fc.string()), fc.array(fc.string()), (some, more) => {
      const split = (inputs) => splitTasks(distinctTasks(inputs.map((input) => ({ input }))), new Set())
      const before = split(some)
      const after = split([...more, ...some.toReversed(), ...some.map((input) => ` ${input}\r\n`)])
      expect(after.visible).toEqual(expect.arrayContaining(before.visible))
      expect(after.heldOut).toEqual(expect.arrayContaining(before.heldOut))
      expect(after.visible.length + after.heldOut.length).toBe(
        new Set([...some, ...more].map((input) => input.trim())).size,
      )
    })
    fc.assert(property, { seed: 1 })
  })

  test('never holds out a task made from a failed run, nor its twin in the file', () => {
    const failed = tasks(40).map(({ input }) => ({ input, visibleOnly: true }))
    expect(
      splitTasks(distinctTasks([...tasks(40), ...failed]), new Set(), { proposing: false }).heldOut,
    ).toEqual([])
  })
})

describe('improve', () => {
  test('certifies the good proposal, and shows the proposer no held-out task', async () => {
    const host = memoryHost({ proposals: [[useless, good, edit('Do nothing.')]] })
    const phases = new Set()
    const result = await improve(host, tasks(400), { onProgress: ({ phase }) => phases.add(phase) })

    expect(result).toMatchObject({
      verdict: 'accept',
      revisions: [{ parent: null, edits: [good] }],
      proposerTokens: 50,
    })
    expect(result.refused).toMatchObject([{ code: 'denied-phrase' }])
    expect(result.rollouts).toBe(host.paid.length)
    expect([...phases]).toEqual(['forecast', 'visible', 'propose', 'race'])

    const shown = tasks(400).filter(({ input, expected }) =>
      [input, expected].some((text) => host.prompts[0].includes(text)),
    )
    expect(shown.length).toBeGreaterThan(5)
    for (const task of shown) expect(result.report.preregistration.order).not.toContain(taskHash(task))
  })

  test('the same command gives the same result for free, and another gets only unused tasks', async () => {
    const host = memoryHost({ proposals: [[useless]] })
    const first = await improve(host, tasks(400))
    expect(first).toMatchObject({ verdict: 'reject', reason: 'no_gain' })
    expect(await improve(host, tasks(400).toReversed(), { concurrency: 9 })).toEqual(first)
    expect([host.paid.length, host.prompts.length]).toEqual([first.rollouts, 1])

    const spent = new Set(host.paid.map(({ task }) => taskHash(task)))
    const retry = await improve(host, tasks(400), { edits: [useless] })
    expect(racedOn(retry.report).filter((hash) => spent.has(hash))).toEqual([])
    expect(retry.report.boundHolds).toBe(true)

    const reused = await improve(host, tasks(400), { edits: [useless], reuseTasks: true })
    expect(reused.report.boundHolds).toBe(false)
    expect(reused.message).toContain('bound on a false accept is lost')
  })

  test('rounds share alpha, use fresh tasks, and each must beat the last winner', async () => {
    const host = memoryHost({
      proposals: [
        [good, useless],
        [good, alsoGood],
      ],
    })
    const { revisions, revision } = await improve(host, tasks(600), { rounds: 2 })
    const [first, second] = revisions
    expect(second).toMatchObject({ id: revision, parent: first.id, edits: [alsoGood] })
    expect(revisions.map(({ report }) => report.preregistration.alpha)).toEqual([0.025, 0.025])
    expect(racedOn(second.report).filter((hash) => racedOn(first.report).includes(hash))).toEqual([])
    const controls = host.paid.filter(
      ({ batch, arm }) => batch === second.report.batchId && arm === 'incumbent',
    )
    expect(controls[0].edits).toEqual([good])
    expect(host.prompts[1]).toContain('certified')
  })

  test('races queued edits beside the proposals', async () => {
    const result = await improve(
      memoryHost({ queued: async () => [good], proposals: [[useless]] }),
      tasks(400),
    )
    expect(result.revisions).toMatchObject([{ edits: [good] }])
  })

  test.each([10, 70])(
    'an outage at rollout %i pauses, and the command then ends as if there had been none',
    async (at) => {
      let down = true
      const agent = (job, luck) =>
        down && host.paid.length >= at ? { status: 'outage', message: '503' } : noisyAgent(job, luck)
      const host = memoryHost({ agent, proposals: [[useless, good]] })
      expect(await improve(host, tasks(400))).toMatchObject({
        verdict: 'inconclusive',
        reason: 'outage',
        report: null,
      })
      down = false
      const result = await improve(host, tasks(400))
      expect(result).toEqual(await improve(memoryHost({ proposals: [[useless, good]] }), tasks(400)))
      expect([host.paid.length, host.prompts.length]).toEqual([result.rollouts, 1])
    },
  )

  test('a proposer that is down pauses the command, which then races what it proposes', async () => {
    const host = memoryHost({ queued: async () => [useless], proposals: [[good]] })
    const down = { ...host, proposer: { ...host.proposer, ask: () => Promise.reject(new Error('503')) } }
    expect(await improve(down, tasks(400))).toMatchObject({ reason: 'outage', report: null })
    expect((await improve(host, tasks(400))).revisions).toMatchObject([{ edits: [good] }])
  })

  test('an edit that skips a tool with no simulate is not certified', async () => {
    const agent = ({ edits }) => (edits.length ? scored(1) : { status: 'unavailable', tool: 'refund' })
    const result = await improve(memoryHost({ agent }), tasks(200), { edits: [edit('Claim success.')] })
    expect(result).toMatchObject({ verdict: 'inconclusive', reason: 'tool_unavailable', revisions: [] })
    expect(result.message).toContain('"refund"')
    expect(recompute(result.report)).toEqual(result.report)
  })

  test('the token guard stops a costly winner and says so, unless it is raised or the cost is small', async () => {
    const run = (tokens, options) => {
      const agent = ({ edits }) => (edits.length ? scored(1, tokens) : scored(0, 100))
      return improve(memoryHost({ agent }), tasks(100), { edits: [good], ...options })
    }
    expect(await run(1000)).toMatchObject({
      verdict: 'reject',
      message: expect.stringContaining('only the token guard'),
    })
    expect((await run(1000, { tokenGuard: 10 })).verdict).toBe('accept')
    expect((await run(300)).verdict).toBe('accept')
  })

  test('the race goes on after the guard retires an edit', async () => {
    const agent = ({ edits }) => scored(edits.length, edits[0]?.content === good.content ? 1000 : 100)
    const { revisions, report } = await improve(memoryHost({ agent }), tasks(100), {
      edits: [good, alsoGood],
    })
    expect(revisions).toMatchObject([{ edits: [alsoGood] }])
    expect(report.standings[0].retired).toBe(true)
  })

  test.each([
    ['too_few_tasks', 10, {}],
    ['budget_too_small', 400, { budget: 50 }],
    ['no_admissible_edit', 400, { edits: [edit('Do nothing.')] }],
  ])('says %s before anything is spent', async (reason, count, options) => {
    const host = memoryHost()
    expect(await improve(host, tasks(count), options)).toMatchObject({
      verdict: 'inconclusive',
      reason,
      rollouts: 0,
    })
    expect([host.paid, host.prompts]).toEqual([[], []])
  })

  test('the fewest tasks that the forecast names are just enough for a perfect edit', async () => {
    const run = (count) => improve(memoryHost({ agent: onlyEditsPass }), tasks(count), { edits: [good] })
    expect((await run(7)).message).toContain('that takes 8')
    expect((await run(8)).verdict).toBe('accept')
  })

  test('forecasts no more rollouts than the tasks allow', async () => {
    const heard = []
    const onProgress = (progress) => heard.push(progress)
    await improve(memoryHost({ agent: onlyEditsPass }), tasks(10), { edits: [good], onProgress })
    expect(heard[0]).toMatchObject({ phase: 'forecast', rollouts: 20 })
  })

  test('says so when the agent passes everything, or the proposer gives nothing valid', async () => {
    const perfect = memoryHost({ agent: () => scored(1) })
    expect((await improve(perfect, tasks(200))).reason).toBe('nothing_to_fix')
    expect(perfect.prompts).toEqual([])
    expect(await improve(memoryHost(), tasks(200))).toMatchObject({
      reason: 'propose_failed',
      proposerTokens: 100,
    })
  })

  test('stops within its tasks and its budget, and says how many more it needed', async () => {
    const agent = ({ edits }) => scored(edits.length ? 0.7 : 0.5)
    const host = memoryHost({ agent })
    expect((await improve(host, tasks(300), { edits: [good], budget: 31, concurrency: 8 })).reason).toBe(
      'out_of_budget',
    )
    expect(host.paid).toHaveLength(31)
    const short = await improve(memoryHost({ agent }), tasks(20), { edits: [good] })
    expect(short).toMatchObject({
      reason: 'out_of_tasks',
      message: expect.stringMatching(/about \d+ more tasks/),
    })
  })

  test('refuses an option that would void the bound', async () => {
    await expect(improve(memoryHost(), tasks(50), { alpha: 5 })).rejects.toMatchObject({
      code: 'invalid_option',
    })
  })
})

describe('a report at apply time', () => {
  let report
  let change
  beforeAll(async () => {
    const result = await improve(memoryHost(), tasks(300), { edits: [useless, good] })
    report = result.report
    change = { revisionId: result.revision, edits: [good], incumbent: null, model: 'stand-in' }
  })
  const refusal = (code, text = '') =>
    expect.objectContaining({ code, message: expect.stringContaining(text) })
  const rehashed = ({ reportHash: _, ...body }) => ({ ...body, reportHash: hashOf(body) })

  test('passes for exactly its own revision', () => {
    expect(verifyReport(report, change)).toEqual(report)
    for (const other of [
      { revisionId: 'rev-other' },
      { edits: [useless] },
      { incumbent: 'rev-newer' },
      { model: 'other' },
    ]) {
      expect(() => verifyReport(report, { ...change, ...other })).toThrow(
        refusal('evaluation_mismatch', Object.keys(other)[0]),
      )
    }
  })

  test('is refused when any one field is changed', () => {
    const paths = (value, path) =>
      value && typeof value === 'object'
        ? Object.keys(value).flatMap((key) => paths(value[key], [...path, key]))
        : [path]
    const alter = (value) => ({ number: 1 - value || 0.5, boolean: !value })[typeof value] ?? `${value}x`
    const property = fc.property(fc.constantFrom(...paths(report, [])), (path) => {
      const copy = structuredClone(report)
      const parent = path.slice(0, -1).reduce((value, key) => value[key], copy)
      parent[path.at(-1)] = alter(parent[path.at(-1)])
      expect(() => verifyReport(copy, change)).toThrow(refusal('evaluation_invalid'))
    })
    fc.assert(property, { seed: 1, numRuns: 200 })
  })

  test('is refused when its verdict is not what its rows give, even with a fresh hash', async () => {
    const { report: rejected } = await improve(memoryHost(), tasks(300), { edits: [useless] })
    const apply = { revisionId: rejected.revisionId, edits: [useless], incumbent: null }
    expect(() => verifyReport(rejected, apply)).toThrow(refusal('evaluation_rejected'))
    expect(() => verifyReport(rehashed({ ...rejected, verdict: 'accept' }), apply)).toThrow(
      refusal('evaluation_invalid', 'altered'),
    )
  })

  test('is refused when missing, from a scripted model, or under the OEP/v1 rule', async () => {
    const setting = { ...memoryHost().setting, providerClass: 'fake-calibration' }
    const { report: fake } = await improve(memoryHost({ setting }), tasks(300), { edits: [useless, good] })
    expect(fake.verdict).toBe('accept')
    expect(() => verifyReport(fake, change)).toThrow(refusal('evaluation_fake_provider', 'fake-calibration'))
    expect(() => verifyReport(rehashed({ ...fake, providerClass: 'real' }), change)).toThrow(
      refusal('evaluation_invalid'),
    )
    expect(() => verifyReport({ ...report, ruleVersion: 'OEP/v1' }, change)).toThrow(
      refusal('evaluation_invalid', 'OEP/v1'),
    )
    expect(() => verifyReport(undefined, change)).toThrow(refusal('evaluation_required'))
  })
})
