/** Usage: jiti bench/race/main.ts [--seed TEXT] [--cycles N]. Exits 1 if a target is missed. */
import { randomUUID } from 'node:crypto'
import { parseArgs } from 'node:util'
import { gepa } from './gepa.ts'
import { bettingTest, mcnemar, race } from './methods.ts'
import { type Cost, measureTaskFiles } from './task-files.ts'
import { ALPHA, type Method, type Result, simulate } from './world.ts'

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: randomUUID().slice(0, 8) },
    cycles: { type: 'string', default: '5000' },
  },
})
const cycles = Number(values.cycles)
const percent = (share: number) => `${(100 * share).toFixed(1)}%`
const row = (...cells: (string | number)[]) => console.log(`| ${cells.join(' | ')} |`)

function table(...titles: string[]): void {
  console.log()
  row(...titles)
  row(...titles.map(() => '---'))
}

async function measure(name: string, method: Method, count = cycles, certifies = true) {
  const mixed = await simulate(method, `${values.seed} ${name}`, count)
  const useless = await simulate(method, `${values.seed} ${name} useless`, count, { useless: true })
  const cost = certifies ? Math.round(mixed.costPerGain) : 'none certified'
  row(name, count, percent(mixed.falseAccepts), percent(useless.falseAccepts), percent(mixed.power), cost)
  return { ...mixed, worstFalseAccepts: Math.max(mixed.falseAccepts, useless.falseAccepts) }
}

/** A rival's cheapest setting that comes within a point of the race's power, chosen on seeds of its own. */
async function tuned<S>(settings: S[], method: (setting: S) => Method, power: number): Promise<S> {
  const trials: ({ setting: S } & Result)[] = []
  for (const setting of settings) {
    trials.push({ setting, ...(await simulate(method(setting), `${values.seed} tuning`, cycles)) })
  }
  const [best] = trials
    .filter((trial) => trial.power >= power - 0.01)
    .sort((a, b) => a.costPerGain - b.costPerGain)
  if (!best) throw new Error(`No setting reaches a power of ${percent(power)}.`)
  return best.setting
}

console.log(`Certification in a simulated world, with seed ${values.seed}`)
table(
  'Rule',
  'Cycles',
  'Keeps a useless edit',
  'The same, given only useless edits',
  'Finds the good edit',
  'Rollouts per certified gain',
)
const ours = await measure('The race', race())
await measure('The race, 4 rollouts at a time', race({ concurrency: 4 }))

const floors = [0.1, 0.13, 0.15, 0.18, 0.21, 0.25, 0.3, 0.35, 0.4]
const grid = [0.3, 0.35, 0.4, 0.45, 0.5, 0.55].flatMap((bet) => floors.map((floor) => ({ bet, floor })))
const betting = await tuned(grid, bettingTest, ours.power)
const rival = await measure(
  `Betting test per edit (bet ${betting.bet}, floor ${betting.floor})`,
  bettingTest(betting),
)
const pairs = await tuned([120, 130, 140, 150, 160, 170, 180], mcnemar, ours.power)
await measure(`Exact McNemar per edit (${pairs} pairs)`, mcnemar(pairs))
await measure('Ax GEPA, defaults', gepa, Math.min(400, cycles), false)

const files = measureTaskFiles()
const describe = ({ cpuMs, peakMb }: Cost) => `${cpuMs.toFixed(0)} ms, ${peakMb.toFixed(0)} MB`
const growth = files.map(({ small, large }) => [large.cpuMs / small.cpuMs, large.peakMb / small.peakMb])
table('Task file', '10,000 tasks', '100,000 tasks', 'CPU ratio', 'Memory ratio')
for (const [index, { format, small, large }] of files.entries()) {
  row(format, describe(small), describe(large), ...(growth[index] ?? []).map((ratio) => ratio.toFixed(1)))
}

const ratio = ours.costPerGain / rival.costPerGain
const steepest = Math.max(...growth.flat())
const targets: [string, string, boolean][] = [
  [
    'Keeps a useless edit in at most 5% of cycles',
    percent(ours.worstFalseAccepts),
    ours.worstFalseAccepts <= ALPHA,
  ],
  ['Finds the good edit in at least 80%', percent(ours.power), ours.power >= 0.8],
  ["At most 0.5 of the betting test's rollouts", ratio.toFixed(3), ratio <= 0.5],
  ['10 times the tasks cost at most 15 times as much', steepest.toFixed(1), steepest <= 15],
]
table('Target', 'Measured', 'Met')
for (const [target, measured, met] of targets) row(target, measured, met ? 'yes' : 'NO')
if (targets.some(([, , met]) => !met)) process.exitCode = 1
