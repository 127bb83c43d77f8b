/** Usage: npm run bench -- peers [--only A,B] [--measures A,B] [--node MAJOR] [--rounds N] [--cap SECONDS] */
import { execFileSync } from 'node:child_process'
import { loadavg } from 'node:os'
import { parseArgs } from 'node:util'
import { ask, onPostgres, startCluster } from '../cluster.ts'
import { inFreshProcess, medians, onSqlite } from '../trials.ts'
import { CONTENDERS, type Contender } from './contenders.ts'
import { nodeOf } from './install.ts'
import { isCapped, MEASURES, type Measure, type MeasureId, type Result } from './measures.ts'
import { printTables, type Results } from './tables.ts'
import { printVerdicts } from './verdicts.ts'

/** Trials that take longer than this get fewer rounds, which keeps the whole to some 10 minutes. */
const TRIAL_BUDGET = 3000

const text = (value: string) => ({ type: 'string', default: value }) as const
const { values } = parseArgs({
  options: { only: text(''), measures: text(''), node: text('24'), rounds: text('5'), cap: text('45') },
  strict: false,
})

function refuse(message: string): never {
  console.error(message)
  process.exit(2)
}

function counted(flag: string): number {
  return /^[1-9]\d*$/.test(`${values[flag]}`)
    ? Number(values[flag])
    : refuse(`--${flag} takes a whole number.`)
}

function chosen<T>(flag: string, all: Record<string, T>): [string, T][] {
  const ids = values[flag] ? `${values[flag]}`.split(',') : Object.keys(all)
  return ids.map((id) => [id, all[id] ?? refuse(`--${flag} takes any of: ${Object.keys(all).join(',')}`)])
}

const [major, rounds, cap] = [counted('node'), counted('rounds'), counted('cap')]
const wanted = chosen<Contender>('only', CONTENDERS)
const tooNew = wanted.filter(([, { oldestNode = 0 }]) => oldestNode > major)
const cells = chosen<Measure>('measures', MEASURES).flatMap(([measureId, measure]) =>
  wanted
    .filter((entry) => !tooNew.includes(entry) && (measure.takes?.(entry[1]) ?? true))
    .filter(([, { only }]) => only?.includes(measureId as MeasureId) ?? true)
    .map(([id, contender]) => ({ id, contender, measureId, measure })),
)
const node = nodeOf(major)
const cluster = cells.some(({ contender }) => contender.postgres) ? startCluster() : undefined

function once({ file, settings, libraries, postgres }: Contender, { size, runs = 1, phase }: Measure) {
  return (cluster && postgres ? onPostgres(cluster) : onSqlite)((store) => {
    const trial = {
      ...settings,
      ...store,
      file,
      libraries,
      size,
      runs,
      phase,
      addon: node.addon,
      cap: 1000 * cap,
    }
    const program = new URL(phase === 'import' ? 'import.mjs' : 'trial.mjs', import.meta.url)
    const start = (changes = {}) => ({
      ...inFreshProcess<Result>(program, { ...trial, ...changes }, node.program),
      planned: size * runs,
    })
    if (phase !== 'resume') return start()
    const { steps } = start({ phase: 'die' })
    return { ...start({ size: steps }), steps }
  })
}

const version = execFileSync(node.program, ['--version'], { encoding: 'utf8' }).trim()
console.log(
  `Every contender runs on Node ${version}, with a scripted model. Medians of ${rounds} fresh processes.`,
)
if (cluster) {
  const server = await ask(cluster.url, "SELECT current_setting('server_version_num')::int / 10000 AS n")
  console.log(`PostgreSQL ${server} flushes every commit, and its CPU is counted.`)
}
for (const [, { name, oldestNode }] of tooNew)
  console.log(`Left out: ${name}, which needs Node ${oldestNode}.`)

const started = performance.now()
const costs = await medians(
  cells.map(({ contender, measure }) => once.bind(null, contender, measure)),
  rounds,
  TRIAL_BUDGET * rounds,
)
const results: Results = (id, measureId) =>
  costs[cells.findIndex((cell) => cell.id === id && cell.measureId === measureId)]

printTables(results)
console.log()
for (const [index, { contender, measureId }] of cells.entries()) {
  const cost = costs[index] as Result
  const notes = [
    isCapped(cost) && `† stopped by the ${cap} s cap after ${cost.steps} of ${cost.planned} steps`,
    cost.rounds < rounds && `${cost.rounds} of ${rounds} rounds`,
  ].filter(Boolean)
  if (notes.length) console.log(`- ${contender.name}, \`${measureId}\`: ${notes.join('; ')}.`)
}
printVerdicts(results)
const minutes = (performance.now() - started) / 60_000
console.log(`\nIt took ${minutes.toFixed(1)} minutes, at a load average of ${loadavg()[1]?.toFixed(1)}.`)
