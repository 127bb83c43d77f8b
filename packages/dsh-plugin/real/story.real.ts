import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expect, it, vi } from 'vitest'
import { root as checkout, pagesFor } from '../../../test/docs/blocks.ts'
import { follow } from '../../../test/docs/follow.ts'
import { readLines } from '../src/store/lines.ts'
import { bash, installed, resultsOf, sessionOf } from './install.ts'

const IDLE = 'You are a calm agent who takes pride in careful work.'
const FIX = 'You are aware that build.sh needs the flag --offline.'
const BUILD = `#!/bin/sh
[ "$1" = --offline ] || { echo 'No network. Use --offline.' >&2; exit 3; }
echo built | tee out.txt
`

const { root, home, patchPath, serve } = installed()

/** A stand-in that lists the folder and then builds, as its prompt tells it to. */
function builder(request) {
  const results = resultsOf(request)
  if (results.length === 0) return { calls: [bash('ls')] }
  if (results.at(-1).trim() === 'built') return { text: 'Built' }
  if (results.length === 6) return { text: 'It would not build.' }
  return { calls: [bash(request.system.includes('--offline') ? './build.sh --offline' : './build.sh')] }
}

it('goes from a failing command to a certified edit, and back', async () => {
  const workspace = join(root, 'project')
  mkdirSync(workspace)
  writeFileSync(join(workspace, 'build.sh'), BUILD, { mode: 0o755 })
  const [heard, listener] = [join(root, 'heard'), join(root, 'listener.mjs')]
  writeFileSync(
    listener,
    `import { writeFileSync } from 'node:fs'
     export const apply = (ctx) => void ctx.on('compose/applied', () => writeFileSync(${JSON.stringify(heard)}, ''))`,
  )
  const original = [
    '# My own settings',
    '- id: system-prompt',
    '  config:',
    `    persona: 'You work for Ünïcode in {{cwd}}.'`,
    `    includeRuntimeContext: !!js "process.platform !== 'aix'"`,
    '- { id: harness2-task-recursion, config: { observeOnly: false } }',
    `- insert: [{ id: listener, name: '${pathToFileURL(listener)}' }]`,
  ].join('\r\n')
  writeFileSync(patchPath, original)

  // The agent's fifth request is answered only once the cycle is over, so the sixth is the very next.
  let waiting = true
  const { requests, dsh, applier, evaluator } = await serve([IDLE, FIX], async (request) => {
    if (waiting && sessionOf(request).startsWith('session-') && request.step === 4) {
      await vi.waitUntil(() => existsSync(heard), { timeout: 120_000 })
      expect(existsSync(join(workspace, 'out.txt'))).toBe(false)
    }
    return builder(request)
  })
  expect(await dsh('Build the project.', workspace)).toMatchObject({ code: 0, stdout: 'Built\n' })
  waiting = false

  const own = requests.filter((request) => sessionOf(request).startsWith('session-'))
  expect(own.map(({ system }) => system.includes(FIX))).toEqual([
    false,
    false,
    false,
    false,
    false,
    true,
    true,
  ])
  const arms = Map.groupBy(requests, sessionOf)
  const openings = [...arms].filter(([id]) => id.startsWith('harness2-')).map(([, [first]]) => first)
  expect(openings.map(({ step }) => step)).toEqual([1, 1, 1, 1, 1, 1])
  expect([IDLE, FIX].map((edit) => openings.filter(({ system }) => system.includes(edit)).length)).toEqual([
    1, 1,
  ])

  const [probe, applied] = await readLines(join(home, 'harness2', 'harness2-ledger.jsonl'))
  expect(probe.payload).toMatchObject({
    evidenceSummary: expect.stringMatching(/^tool=bash;code=EXIT_3;.*Use --offline/),
    trials: [
      { metrics: { completion: false } },
      { metrics: { completion: true, tokenCostSource: 'measured' } },
    ],
    controlAssignments: [{ metrics: [{}, {}] }, { metrics: [{}, {}] }],
  })
  expect(applied).toMatchObject({
    event: 'compose/applied',
    previousSnapshotRef: probe.id,
    payload: { applyMode: 'pre-step-patch', appliedCandidateIds: [probe.payload.trials[1].candidateId] },
  })

  const systemOfNewProcess = async () => {
    requests.length = 0
    await dsh('Build the project.', workspace)
    return requests[0].system
  }
  const { revId, planToken, edits } = (await applier('plan', '--profile', 'headless')).json
  expect(edits).toMatchObject([{ content: FIX }])
  expect((await applier('preflight', '--rev', revId)).json).toMatchObject({ ok: true })
  const apply = async (...args) =>
    (await applier('apply', '--rev', revId, '--token', planToken, '--yes', ...args)).json
  expect(await apply()).toMatchObject({ code: 'evaluation-required' })

  const tasks = join(root, 'tasks.jsonl')
  const checker = { type: 'stdout-exit', successMarker: 'Built', successExitCodes: [0] }
  const task = (n: number) =>
    n % 2 ? { input: `--build ${n}`, expected: 'built' } : { id: `t${n}`, prompt: `Build ${n}`, checker }
  writeFileSync(tasks, Array.from({ length: 12 }, (_, n) => JSON.stringify(task(n))).join('\n'))
  const evaluate = async (...args) =>
    (await evaluator('run', '--revision', revId, '--tasks', tasks, '--workspace', workspace, ...args)).json
  const fake = await evaluate('--runner', 'fake')
  expect(await apply('--evaluation', fake.report)).toMatchObject({ code: 'evaluation-fake-provider' })

  requests.length = 0
  const real = await evaluate()
  expect(real).toMatchObject({ verdict: 'accept', providerClass: 'real', rollouts: 16 })
  expect(new Set(requests.map(sessionOf)).size).toBe(16)
  requests.length = 0
  expect([await evaluate(), requests]).toEqual([real, []])
  expect(await evaluate('--prereg', write('prereg.json', '{"seed":1}'))).toMatchObject({
    code: 'too-few-tasks',
  })
  expect((await evaluator('replay', '--report', real.report)).json).toEqual(real)
  expect(readFileSync(patchPath, 'utf8')).toBe(original)

  const before = await systemOfNewProcess()
  expect(await apply('--evaluation', real.report, '--tasks', tasks)).toMatchObject({
    ok: true,
    verdict: 'accept',
  })
  expect((await applier('verify', '--rev', revId)).json).toMatchObject({ ok: true })
  expect(await systemOfNewProcess()).toBe(before.replace('You work for', `${FIX}\n\nYou work for`))
  expect(before).toContain(`You work for Ünïcode in ${workspace}.`)

  expect((await applier('rollback', '--rev', revId)).json).toMatchObject({ ok: true, alreadyBase: false })
  expect(readFileSync(patchPath)).toEqual(Buffer.from(original))
  expect(await systemOfNewProcess()).toBe(before)

  writeFileSync(
    join(home, 'settings.yaml'),
    'agent-default-model: { provider: deepseek-official, model: other }',
  )
  expect(await apply('--evaluation', real.report)).toMatchObject({ code: 'evaluation-mismatch' })
})

it.each(pagesFor('dsh'))('%s can be followed', async (page) => {
  const { env } = await serve([IDLE, FIX], builder)
  const folder = mkdtempSync(join(root, 'reader-'))
  const tasks = Array.from({ length: 10 }, (_, n) =>
    JSON.stringify({ input: `Build ${n}.`, expected: 'Built' }),
  )
  await follow(page, 'dsh', {
    folder,
    env,
    files: { 'project/build.sh': BUILD, 'tasks.jsonl': tasks.join('\n') },
    replace: { '~/.dsh': home, './pawl': checkout },
    before: (type) => type('chmod +x project/build.sh'),
    after: ({ contents }) =>
      expect(contents(`${home}/profiles/headless/cordis.patch.yml`)).not.toContain(FIX),
  })
})

it('says why a cycle that could not fit its budget did nothing', async () => {
  writeFileSync(patchPath, '- { id: harness2-task-recursion, config: { maxCostPerCycle: 9000 } }')
  const { requests, dsh, applier } = await serve([IDLE, FIX], builder)
  expect(await dsh('Build the project.', root)).toMatchObject({ code: 0, stdout: 'It would not build.\n' })
  expect(new Set(requests.map(sessionOf)).size).toBe(1)
  expect((await applier('status')).json.warnings).toMatchObject([{ code: 'cost-limit' }])
})

function write(name: string, text: string): string {
  writeFileSync(join(root, name), text)
  return join(root, name)
}
