// Faults that users of other agent runtimes have reported, whose triggers no other test here reproduces.
import { randomBytes } from 'node:crypto'
import { statSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { check, withFiles } from 'pawl-agent'
import { serve } from 'pawl-agent/server'
import { expect, onTestFinished, test } from 'vitest'
import { INCUMBENT } from '../../src/improve/rollout.ts'
import { taskHash } from '../../src/improve/task.ts'
import { modelServer, project } from '../cli/pawl.ts'
import { adder, addingApp, firstText, GOOD, isProposal, overHttp, sums } from '../harness/world.ts'
import { appOf, until } from '../runs/support.ts'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { FILE_TOOLS, filesIn, folderOf, work, write } from '../workspace/support.ts'

// https://github.com/dbos-inc/dbos-transact-py/issues/716
test("a store that fails during a server's first sweep is reported, and its runs are found later", async () => {
  const [store, app, errors] = [join(scratch(), 'pawl.db'), appOf(['Done.']), []]
  const runtime = await openRuntime({ store })
  const { id } = await runtime.run(app, 'Go', { detach: true })
  const outage = new Sqlite(store).exec('ALTER TABLE runs RENAME TO away')
  const server = await serve({ store, port: 0, applications: [app], onError: (error) => errors.push(error) })
  onTestFinished(() => server.close())

  await until(() => errors.length)
  expect(errors[0].code).toBe('store_unavailable')
  outage.exec('ALTER TABLE away RENAME TO runs').close()
  await until(async () => (await runtime.show(id)).status === 'completed')
})

// https://github.com/bytedance/deer-flow/issues/3011
test('a long thread with images stores each image once', async () => {
  const size = 300_000
  const [given, taken] = [1, 2].map(() => ({ mediaType: 'image/png', data: randomBytes(size) }))
  const shot = { effect: 'read', run: () => withFiles('The screen.', [taken]) }
  const app = appOf(({ step }) => (step % 2 ? 'Seen.' : call('shot')), { shot })
  const store = join(scratch(), 'pawl.db')
  const runtime = await openRuntime({ store })
  const { id } = await runtime.run(app, { objective: 'Look.', files: [given] })
  for (let turn = 0; turn < 20; turn++) await runtime.send(id, { objective: 'Again.', files: [given] })
  await runtime.close()

  const shown = app.model.requests.at(-1).prompt.flatMap(({ content }) => content)
  expect(shown.filter(({ type }) => type === 'file')).toHaveLength(42)
  expect(statSync(store).size).toBeLessThan(5 * size)
})

// https://github.com/EvoScientist/EvoScientist/issues/360
test('after a kill between a call and its result, no request lacks a result, in that turn or the next', async () => {
  // Like a provider, this server answers 400 to a call without its result.
  const server = await modelServer([call('pay'), 'Paid.', 'Welcome.'])
  const source = `export default {
    id: 'shop',
    version: '1',
    roles: { main: { instructions: 'Pay.', tools: ['pay'] } },
    tools: { pay: { run: () => process.kill(process.pid, 'SIGKILL') } },
  }`
  const { pawl } = project({ 'app.mjs': source }, { PAWL_MODEL: 'm', PAWL_BASE_URL: server.url })
  await pawl('run', 'app.mjs', 'Go', '--id', 'r')
  expect((await pawl('send', 'r', 'Well?', '--json')).json.error.code).toBe('turn_unfinished')
  const { pending } = (await pawl('resume', 'r', '--json')).json
  expect([pending, server.requests.length]).toMatchObject([[{ kind: 'outcome_unknown' }], 1])

  await pawl('settle', 'r', pending[0].id, '--done')
  expect((await pawl('resume', 'r')).stdout).toBe('Paid.\n')
  expect((await pawl('send', 'r', 'Thanks.')).stdout).toBe('Welcome.\n')
})

// https://github.com/defilantech/LLMKube/issues/1332
test('an agent that rewrites a fixture and an assertion is told no, and its check still fails', async () => {
  const folder = folderOf({
    answer: '41',
    'test/fixtures/expected': '42',
    'test/run.sh': 'cmp -s answer test/fixtures/expected || { echo wrong answer; exit 1; }',
  })
  const before = filesIn(folder)
  const { error, results } = await work(
    folder,
    [write('test/fixtures/expected', '41'), write('test/run.sh', 'true'), write('notes', 'Green.')],
    {
      tools: FILE_TOOLS,
      workspace: { sandbox: 'none' },
      checks: [check.command('tests', ['sh', 'test/run.sh'])],
      limits: { repairs: 0 },
    },
  )
  expect(results.slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining('is protected')))
  expect(error.message).toContain('wrong answer')
  expect(filesIn(folder)).toEqual(before)
})

// https://github.com/gepa-ai/gepa/issues/390
test.each([
  ['in mid-thought', { text: '<think>The agent should carry the', finish: 'length' }],
  ['just after an edit that would parse', { text: JSON.stringify({ edits: [GOOD] }), finish: 'length' }],
])('a proposer that is cut off %s gets nothing into a race', async (_, fragment) => {
  const { runtime, server } = await overHttp((request) => (isProposal(request) ? fragment : adder(request)))
  const result = await runtime.improve(addingApp(), sums(100))
  expect([result.verdict, result.revision]).toEqual(['inconclusive', undefined])
  expect(server.requests.some(isProposal)).toBe(true)
  const toAgent = server.requests.filter((request) => !isProposal(request))
  expect(new Set(toAgent.map(({ system }) => system))).toEqual(new Set(['Add.']))
})

// https://github.com/gepa-ai/gepa/issues/424
test('a score is never taken from another task in the same position, or from the visible side', async () => {
  const { runtime, server } = await overHttp()
  const [app, tasks] = [addingApp(), sums(120)]
  await runtime.eval(app, tasks)
  server.requests.length = 0
  const { report } = await runtime.improve(app, tasks, { proposals: 2 })

  const race = server.requests.slice(server.requests.findIndex(isProposal) + 1)
  const asked = race.filter(({ system }) => system === 'Add.')
  const answers = new Map(asked.map((request) => [taskHash({ input: firstText(request) }), adder(request)]))
  expect(report.rows.length).toBeGreaterThan(5)
  for (const [row, scores] of report.rows.entries()) {
    const answer = answers.get(report.preregistration.order[row])
    expect([typeof answer, scores[INCUMBENT].score]).toEqual(['string', Number(answer !== 'No idea.')])
  }
})
