/** Usage: npm run bench -- soak [--kills N] [--lanes N] [--seed N]. Exits 1 if any run came to harm. */
import { randomInt } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { audit, total } from '../../test/crash/audit.ts'
import { killAtRandom } from '../../test/crash/driver.ts'
import { SCENARIOS } from '../../test/crash/scenarios.mjs'
import { table } from '../report.ts'

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '2000' },
    lanes: { type: 'string', default: '2' },
    seed: { type: 'string', default: String(randomInt(1, 1e9)) },
  },
})

function whole(name: keyof typeof values): number {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name])
  console.error(`--${name} takes a whole number above 0.`)
  process.exit(2)
}
const [kills, lanes, seed] = [whole('kills'), whole('lanes'), whole('seed')]

const folder = mkdtempSync(join(tmpdir(), 'pawl-soak-'))
console.error(`Killing ${kills} workers, with seed ${seed}, in ${folder}`)
let killed = 0
const onKill = () => ++killed % 100 || console.error(`${killed} of ${kills}`)

async function lane(index: number) {
  const world = mkdtempSync(join(folder, 'world-'))
  const store = `${world}.db`
  await killAtRandom(store, world, { kills: Math.floor((kills + index) / lanes), seed: seed + index, onKill })
  return audit(store, world)
}
const runs = (await Promise.all(Array.from({ length: lanes }, (_, index) => lane(index)))).flat()

const rowOf = (name: string, some: typeof runs) => [
  name,
  some.length,
  ...['deaths', 'lookedUp', 'settled'].map((key) => total(some, key)),
  some.flatMap((run) => run.faults).length,
]
const runsOf = (name: string) => runs.filter(({ app }) => app === name)
table(
  ['App', 'Runs', 'Interruptions', 'Writes found by lookup', 'Writes settled by a person', 'Faults'],
  [
    ...Object.keys(SCENARIOS).map((name) => rowOf(name, runsOf(name))),
    rowOf(`All, in ${killed} kills`, runs),
  ],
)
const faults = runs.flatMap((run) => run.faults)
for (const fault of faults) console.log(fault)
if (faults.length) process.exitCode = 1
else rmSync(folder, { recursive: true })
