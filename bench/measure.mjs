// The inside of one trial's process. Its arguments are a folder of its own, a size and a variant.
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

const [folder, count, given] = process.argv.slice(2)
export const database = join(folder, 'bench.db')
export const size = Number(count)
export const variant = given

/** Times `run` alone: imports and opening a database come before it. CPU time covers every thread. */
export async function measure({ run, verify, close }) {
  const before = { cpu: process.cpuUsage(), wall: performance.now() }
  const result = await run()
  const wall = performance.now() - before.wall
  const { user, system } = process.cpuUsage(before.cpu)
  const peakMib = process.resourceUsage().maxRSS / 1024
  await verify(result)
  await close?.()
  const files = readdirSync(folder).map((name) => statSync(join(folder, name)))
  const diskMb = files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0) / 1e6
  console.log(JSON.stringify({ cpu: (user + system) / 1000, wall, diskMb, peakMib }))
}
