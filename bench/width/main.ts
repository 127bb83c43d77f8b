/**
 * Usage: npm run bench -- width [--only REGEXP] [--each] [--scale N] [--rounds N] [--seed HEX]
 * `--only` chooses cases by "scene: verb, surface", and `--each` prints them all. Two scenes need PostgreSQL.
 */
import { fork } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { build } from 'rolldown'
import bundling from '../../rolldown.config.mjs'
import { startCluster } from '../cluster.ts'
import { type Target, table, targets } from '../report.ts'
import { growthOf, MOST_GROWTH } from './growth.mjs'
import { startProvider } from './provider.ts'
import { scenes } from './scenes.mjs'
import { verbs } from './verbs.mjs'

type Cost = { cpu: number; disk: number }
/** At size 1, at the usual size, and at ten times that. */
type Case = { verb: string; surface: string; costs: [Cost, Cost, Cost] }
type Found = { cases: Case[]; used: string[]; offered: string[] }

const SURFACES = ['library', 'command', 'endpoint']

const flags = parseArgs({
  strict: false,
  options: {
    only: { type: 'string', default: '' },
    each: { type: 'boolean' },
    scale: { type: 'string', default: '1' },
    rounds: { type: 'string', default: '2' },
    seed: { type: 'string', default: randomBytes(4).toString('hex') },
  },
}).values as Record<string, string>

const here = (file: string) => fileURLToPath(new URL(file, import.meta.url))
const label = ({ verb, surface }: Case) => `${verb}, ${surface}`
const casesOf = (name: string) =>
  scenes[name].verbs
    .flatMap((verb: string) => SURFACES.filter((it) => verbs[verb][it]).map((surface) => ({ verb, surface })))
    .filter((it: Case) => new RegExp(flags.only).test(`${name}: ${label(it)}`))
const chosen = Object.entries(scenes).filter(([name]) => casesOf(name).length)

// The package's command can only be started, so its parts are bundled again here, as deep under the root as dist/cli.
const command = new URL('../../node_modules/.pawl-command', import.meta.url)
const input = ['src/cli/program.ts', 'src/cli/answer.ts']
await build({ ...bundling, cwd: here('../..'), input, output: { dir: fileURLToPath(command) } })

const provider = await startProvider()

const MODELS: Record<string, object> = {
  compatible: { PAWL_MODEL: 'wide', PAWL_BASE_URL: provider },
  anthropic: { PAWL_MODEL: 'anthropic/claude-sonnet-4-5' },
}
const env = {
  PATH: process.env.PATH,
  COMMAND: command.href,
  SEED: flags.seed,
  POSTGRES: chosen.some(([, scene]) => scene.needsPostgres) ? startCluster().url : '',
  ANTHROPIC_BASE_URL: provider,
  ANTHROPIC_API_KEY: 'none',
}

async function trial(name: string, usual: number, model = ''): Promise<Found> {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  const cwd = join(folder, 'home')
  mkdirSync(cwd)
  const plan = { name, sizes: [1, usual, 10 * usual], rounds: Number(flags.rounds), chosen: casesOf(name) }
  const child = fork(here('trial.mjs'), [JSON.stringify(plan)], {
    cwd,
    env: { ...env, ...MODELS[model], HOME: cwd },
    execArgv: ['--expose-gc'],
    stdio: ['ignore', 2, 2, 'ipc'],
  })
  let found: Found | undefined
  await once(
    child.on('message', (message) => (found = message as Found)),
    'close',
  )
  rmSync(folder, { recursive: true })
  if (!found) throw new Error(`The scene "${name}" failed.`)
  return found
}

const growth = ({ costs }: Case, measure: keyof Cost): number => growthOf(costs, measure)
const most = (cases: Case[], by: (it: Case) => number) => cases.toSorted((a, b) => by(b) - by(a))[0] as Case
const times = ({ costs }: Case) => costs.map(({ cpu }) => cpu.toFixed(cpu < 10 ? 1 : 0)).join(' / ')
const ratio = (it: Case, of: keyof Cost) => growth(it, of).toFixed(1)

console.log(
  `Seed ${flags.seed}. CPU ms at size 1 / usual / ten times that: the least of ${flags.rounds} rounds.`,
)
const results: (Found & { name: string; usual: number })[] = []
for (const [name, scene] of chosen) {
  const usual = Math.max(2, Math.ceil(scene.usual * Number(flags.scale)))
  const found = await trial(name, usual, scene.model)
  results.push({ name, usual, ...found })
  if (!flags.each) continue
  const rows = found.cases.map((it) => [label(it), times(it), ratio(it, 'cpu'), ratio(it, 'disk')])
  table([`${usual} ${name}`, 'CPU ms', 'Growth', 'Growth on disk'], rows)
}

table(
  ['Usual size', 'Cases', 'The costliest', 'CPU ms', 'Growth', 'The steepest', 'Growth'],
  results.map(({ name, usual, cases }) => {
    const costliest = most(cases, ({ costs }) => costs[2].cpu)
    const steepest = most(cases, (it) => growth(it, 'cpu'))
    const about = [label(costliest), times(costliest), ratio(costliest, 'cpu')]
    return [`${usual} ${name}`, cases.length, ...about, label(steepest), ratio(steepest, 'cpu')]
  }),
)

const all = results.flatMap(({ cases }) => cases)
const used = new Set(results.flatMap((it) => it.used))
const untimed = [...new Set(results.flatMap((it) => it.offered))].filter(
  (name) => !flags.only && !used.has(name),
)
if (untimed.length) console.log(`\nNo case for: ${untimed.join(', ')}.`)
function steepestIn(measure: keyof Cost, title: string): Target {
  const worst = most(all, (it) => growth(it, measure))
  const scene = results.find(({ cases }) => cases.includes(worst))?.name
  return [
    `${title}, the most of ${all.length} cases (${scene}: ${label(worst)})`,
    growth(worst, measure),
    MOST_GROWTH,
  ]
}

targets([
  steepestIn('cpu', 'Growth of CPU time'),
  steepestIn('disk', 'Growth on disk'),
  ...(flags.only ? [] : [['Verbs, library calls and endpoints with no case', untimed.length, 0] as const]),
])
