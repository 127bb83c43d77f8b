/** Usage: npm run bench -- soak [--kills N] [--lanes N] [--seed N]. Exits 1 if any run came to harm. */
import { randomInt } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { lane, sum } from '../../test/crash/driver.ts'
import { table } from '../report.ts'

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '500' },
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
const totals = Array.from({ length: lanes }, (_, index) => {
  const world = mkdtempSync(join(folder, 'world-'))
  return lane(`${world}.db`, world).killAtRandom(Math.floor((kills + index) / lanes), seed + index)
})
const { runs, recoveries, lookedUp, settled, faults } = sum(await Promise.all(totals))

table(
  ['Kills', 'Runs', 'Recoveries', 'Writes found by lookup', 'Writes settled by a person', 'Faults'],
  [[kills, runs, recoveries, lookedUp, settled, faults.length]],
)
for (const fault of faults) console.log(fault)
if (faults.length) process.exitCode = 1
else rmSync(folder, { recursive: true })
