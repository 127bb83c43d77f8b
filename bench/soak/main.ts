/** Usage: jiti bench/soak/main.ts [--kills N] [--lanes N] [--seed N]. Exits 1 if any run came to harm. */
import { randomInt } from 'node:crypto'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { lane, sum } from '../../test/crash/driver.ts'

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '1000' },
    lanes: { type: 'string', default: '2' },
    seed: { type: 'string', default: String(randomInt(1, 1e9)) },
  },
})
const [kills, lanes, seed] = (['kills', 'lanes', 'seed'] as const).map((name) => {
  if (/^[1-9]\d*$/.test(values[name])) return Number(values[name])
  console.error(`--${name} takes a whole number above 0.`)
  return process.exit(2)
})

const folder = mkdtempSync(join(tmpdir(), 'pawl-soak-'))
console.error(`Killing ${kills} workers, with seed ${seed}, in ${folder}`)
const totals = Array.from({ length: lanes }, (_, index) => {
  const world = mkdtempSync(join(folder, 'world-'))
  return lane(`${world}.db`, world).killAtRandom(Math.floor((kills + index) / lanes), seed + index)
})
const { runs, recoveries, lookedUp, settled, faults } = sum(await Promise.all(totals))

console.log('| Kills | Runs | Recoveries | Writes found by lookup | Writes settled by a person | Faults |')
console.log('|---|---|---|---|---|---|')
console.log(`| ${[kills, runs, recoveries, lookedUp, settled, faults.length].join(' | ')} |`)
for (const fault of faults) console.log(fault)
if (faults.length) process.exitCode = 1
else rmSync(folder, { recursive: true })
