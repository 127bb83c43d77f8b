/** Usage: npm run bench -- tree [--rounds N]. Exits 1 if a target is missed. */
import { parseArgs } from 'node:util'
import { table, targets } from '../report.ts'
import { type Cost, inFreshProcess, medians, onSqlite } from '../trials.ts'

const program = new URL('pawl.mjs', import.meta.url)
const { values } = parseArgs({ options: { rounds: { type: 'string', default: '5' } }, strict: false })
const trialOf = (size: number) => () =>
  onSqlite((store) => ({ size, ...inFreshProcess(program, { size, ...store }) }))

console.log(`A tree of traces, 4 deep, on a scripted model. Medians of ${values.rounds} fresh processes.`)
const results = await medians([100, 1000].map(trialOf), Number(values.rounds))
const [small, large] = results as Cost[] as [Cost, Cost]
const growth = (key: keyof Cost) => large[key] / small[key] / 10

table(
  ['Traces', 'CPU ms a trace', 'Wall ms a trace', 'Disk KB a trace', 'Peak MiB'],
  results.map(({ size, cpu, wall, diskMb, peakMib }) => [
    size,
    (cpu / size).toFixed(2),
    (wall / size).toFixed(2),
    ((1000 * diskMb) / size).toFixed(1),
    peakMib.toFixed(0),
  ]),
)
targets([
  ['CPU a trace, at 1000 ÷ at 100', growth('cpu'), 1.5],
  ['Disk a trace, at 1000 ÷ at 100', growth('diskMb'), 1.5],
])
