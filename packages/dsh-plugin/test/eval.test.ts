import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { reportOf } from '../../../src/improve/race/report.ts'
import { evalStore } from '../src/store/evals.ts'
import { createHome } from './tools.ts'
import { FIX, IDLE, world } from './world.ts'

async function planned(count = 40) {
  const tools = createHome()
  const write = (name: string, value: unknown) => {
    writeFileSync(join(tools.home, name), JSON.stringify(value))
    return join(tools.home, name)
  }
  const revision = await tools.plan('set-persona-prefix', FIX)
  const tasks = write(
    'tasks.json',
    Array.from({ length: count }, (_, n) => ({ input: `Task ${n}`, expected: 'yes' })),
  )
  const run = (...args: string[]) =>
    tools.evaluator('run', '--revision', revision.revId, '--tasks', tasks, '--runner', 'fake', ...args)
  return { ...tools, revision, write, run }
}

it('gives the same report again, and replays it', async () => {
  const { run, evaluator, write } = await planned()
  const first = await run('--prereg', write('prereg.json', { alpha: 0.01 }))
  expect(first).toMatchObject({ exit: 0, providerClass: 'fake-calibration' })
  expect(JSON.parse(readFileSync(first.report, 'utf8')).preregistration.alpha).toBe(0.01)
  expect(await run('--prereg', write('prereg.json', { alpha: 0.01 }))).toEqual(first)
  expect(await evaluator('replay', '--report', first.report)).toEqual(first)
})

it('says what is wrong before it spends anything', async () => {
  const { run, write, folder, home } = await planned(7)
  expect(await run()).toMatchObject({ exit: 1, code: 'too-few-tasks' })
  expect(await run('--prereg', write('prereg.json', { alfa: 1 }))).toMatchObject({ code: 'invalid-option' })
  expect(await run('--tasks', write('bare.json', [{ input: 'Hi' }]))).toMatchObject({ code: 'invalid-tasks' })
  expect(await run('--runner', 'real')).toMatchObject({ code: 'profile-not-headless' })
  appendFileSync(join(folder, 'bundle.yml'), '- id: headless-runner\n')
  expect(await run('--runner', 'real', '--workspace', home)).toMatchObject({ code: 'tasks-readable' })
})

it('makes no report that can be applied without a real win for that revision', async () => {
  const { run, plan, preflight, apply, revision, write, patch, home } = await planned()
  const fake = JSON.parse(readFileSync((await run()).report, 'utf8'))
  const setting = { ...fake.preregistration.setting, providerClass: 'real' }
  const row = (score: number) => ({
    incumbent: { score: 1 - score, tokens: 1 },
    [revision.revId]: { score, tokens: 1 },
  })
  const real = (score: number) =>
    reportOf({
      preregistration: { ...fake.preregistration, setting },
      rows: Array(20).fill(row(score)),
      rollouts: 40,
      unavailableTool: null,
      evaluatedAt: fake.evaluatedAt,
    })
  const other = await plan('set-persona-prefix', IDLE)
  await Promise.all([revision, other].map(preflight))
  const refusal = async (target, report) => apply(target, '--evaluation', write('report.json', report))

  expect(await refusal(revision, fake)).toMatchObject({ code: 'evaluation-fake-provider' })
  expect(await refusal(revision, real(0))).toMatchObject({ code: 'evaluation-rejected' })
  expect(await refusal(revision, { ...real(0), verdict: 'accept' })).toMatchObject({
    code: 'evaluation-invalid',
  })
  expect((await refusal(revision, { ...real(1), ruleVersion: 'OEP/v1' })).error).toContain('OEP/v1')
  expect(await refusal(other, real(1))).toMatchObject({ code: 'evaluation-mismatch' })
  expect(patch()).toBe('[]\n')

  const store = evalStore(join(home, 'harness2', 'edits'))
  await store.keep('batch-damaged/report', {})
  await store.keep('batch-lost/report', real(0))
  expect(await store.tried()).toMatchObject([{ edit: { content: FIX }, outcome: 'It showed no gain.' }])
})

it("replays a ledger to the plugin's own decision", async () => {
  const { run, ledgerPath, events } = await world()
  await run()
  const { cycleId, appliedCandidateIds: applied, gate } = events[1].payload
  expect((await createHome().evaluator('replay', '--ledger', ledgerPath)).cycles).toEqual([
    { cycleId, applied, gate },
  ])
})
