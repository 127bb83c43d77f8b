// The inside of one trial's process. Its arguments are a folder of its own, and the trial as JSON.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

const [folder, trial] = process.argv.slice(2)
export const database = join(folder, 'bench.db')
export const { size, variant, runs = 1, phase } = JSON.parse(trial)

/** Times `run` alone. Imports and opening a database count as `startup`. CPU time covers every thread. */
export async function measure({ run, verify, close }) {
  const before = { cpu: process.cpuUsage(), wall: performance.now() }
  const results = await Promise.all(Array.from({ length: runs }, (_, index) => run(`run-${index}`)))
  const wall = performance.now() - before.wall
  const { user, system } = process.cpuUsage(before.cpu)
  const peakMib = process.resourceUsage().maxRSS / 1024
  for (const result of results) verify(result)
  await close?.()
  const files = readdirSync(folder).map((name) => statSync(join(folder, name)))
  const diskMb = files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0) / 1e6
  const startup = (before.cpu.user + before.cpu.system) / 1000
  console.log(JSON.stringify({ startup, cpu: (user + system) / 1000, wall, diskMb, peakMib }))
}
