/** Does to a task file all that a command does before its first rollout, and prints what that cost. */
import { shuffled } from '../../src/improve/random.ts'
import { distinctTasks, splitTasks, tasksHash } from '../../src/improve/task.ts'
import { readTasks } from '../../src/tasks/read.ts'

globalThis.gc?.()
const [cpuBefore, memoryBefore] = [process.cpuUsage(), process.memoryUsage.rss()]
const tasks = distinctTasks(await readTasks(process.argv[2] ?? ''))
tasksHash(tasks)
shuffled(splitTasks(tasks, new Set()).heldOut, (hash) => `0:${hash}`)
const { user, system } = process.cpuUsage(cpuBefore)
const peakBytes = process.resourceUsage().maxRSS * 1024 - memoryBefore
console.log(JSON.stringify({ cpuMs: (user + system) / 1000, peakMb: peakBytes / 2 ** 20 }))
