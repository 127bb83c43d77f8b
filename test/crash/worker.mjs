// The process that the crash tests kill. It works on one run of each app at once, and first on those that the
// last worker left. With no `points` it finishes those, and exits.
import { writeSync } from 'node:fs'
import { ApplicationRuntime } from 'pawl-agent'
import { appOf, complete } from './scenarios.mjs'
import { worldIn } from './world.mjs'

const { store, folder, life, names, points, delay } = JSON.parse(process.argv[2])
const world = worldIn(folder)
const applications = await Promise.all(names.map((name) => appOf(name, world)))

let passed = 0
const runtime = await ApplicationRuntime.open({
  store,
  applications,
  // Each life is an hour after the last, so no deadline has to be waited for.
  now: () => Date.now() + life * 3_600_000,
  onFaultPoint(point) {
    if (++passed !== points) return
    writeSync(1, point)
    if (delay === null) process.kill(process.pid, 'SIGKILL')
  },
})

async function workOn(app) {
  const [last] = await runtime.list({ app: app.id, limit: 1 })
  if (last) await complete(runtime, app, last.id, world)
  for (let count = 0; points; count++) await complete(runtime, app, `job-${app.id}.${life}.${count}`, world)
}

await Promise.all(applications.map(workOn))
await runtime.close()
