/** The in-run cycle in Pawl, on a scripted model: what its idle hook costs, and what probing from the journal saves. */
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { watchForFailures } from '../../src/harness/cycle.ts'
import { ApplicationRuntime, tool } from '../../src/index.ts'
import { scriptedModel } from '../../src/testing/index.ts'
import { median, table, targets } from '../report.ts'

const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
const call = (name: string, input = {}) => ({ calls: [{ name, input }] })
const cpuOf = async (work: () => unknown) => {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return user + system
}

function appWith(script: Parameters<typeof scriptedModel>[0], improve: object) {
  const open = ({ path }: { path: string }) =>
    path === '/notes' ? 'hello' : Promise.reject(new Error('No such file'))
  return {
    id: 'reader',
    version: '1',
    model: scriptedModel(script, { record: false }),
    roles: { main: { instructions: 'Read.', tools: ['page', 'open'] } },
    tools: {
      page: tool({ effect: 'read', run: () => 'x'.repeat(1024) }),
      open: tool({ effect: 'read', run: open }),
    },
    limits: { steps: 10_000 },
    improve,
  }
}

/** A difference between two runs would drown in noise, so the hook is timed alone, on a run's own entries. */
async function idleHook(steps: number) {
  const runtime = await ApplicationRuntime.open({ store: join(folder, 'idle.db') })
  const app = appWith(({ step }) => (step < steps ? call('page') : 'Done.'), {})
  const rounds: { step: number; hook: number }[] = []
  for (let round = 0; round < 7; round++) {
    const id = `run-${round}`
    const step = (await cpuOf(() => runtime.run(app, 'Read it all.', { id }))) / steps
    const entries = []
    for await (const event of runtime.events(id)) entries.push(event)
    const session = { binding: { app }, state: { usage: { modelCalls: 0 } } }
    const hook = watchForFailures(ApplicationRuntime.hostOf(runtime), session as never)
    rounds.push({ step, hook: (await cpuOf(() => entries.forEach(hook))) / steps })
  }
  await runtime.close()
  return { step: median(rounds.map(({ step }) => step)), hook: median(rounds.map(({ hook }) => hook)) }
}

/** The model calls of one cycle's six arms, for a run that begins to fail at step 50. */
async function probeCalls(replayScope: string) {
  const edits = ['Stay calm.', 'Begin each path with a slash.'].map((content) => ({
    operation: 'add-guardrail',
    content,
  }))
  let calls = 0
  const app = appWith(
    ({ system, step, prompt }) => {
      if (system.startsWith('You improve')) return JSON.stringify({ edits })
      if (system.includes('Rules to follow')) calls++
      if (step < 49) return call('page')
      if (step > 51 || JSON.stringify(prompt.at(-1)).includes('hello')) return 'Done.'
      return call('open', { path: system.includes('slash') ? '/notes' : 'notes' })
    },
    { observeOnly: false, replayScope, shutdownMs: 600_000 },
  )
  const runtime = await ApplicationRuntime.open({ store: join(folder, `${replayScope}.db`) })
  let verdict = ''
  await runtime.run(app, 'Read it all.', {
    onEvent(event) {
      if (event.type === 'cycle.recorded') verdict = event.record.event
    },
  })
  await runtime.close()
  if (verdict !== 'compose/applied') throw new Error(`The ${replayScope} cycle ended in "${verdict}".`)
  return calls
}

const idle = await idleHook(1000)
const [seeded, afresh] = [await probeCalls('last-failed-step'), await probeCalls('full-task')]
rmSync(folder, { recursive: true })

table(
  ['Measure', 'Value'],
  [
    ['CPU per step, µs', idle.step.toFixed(1)],
    ['CPU per step in the idle hook, µs', idle.hook.toFixed(2)],
    ['Model calls to probe from the journal', seeded],
    ['Model calls to probe from the task', afresh],
  ],
)
targets([
  ['Idle hook, % of a step', (100 * idle.hook) / idle.step, 2],
  ['Probe from the journal / from the task', seeded / afresh, 0.2],
])
