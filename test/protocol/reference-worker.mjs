// Runs the reference app in a process of its own, as `watchedApp` does in a test's.
//   stop      stops the run once the repaired draft is saved
//   a number  dies at that commit point, counting from 1. With 0 it only lists the points
import { writeSync } from 'node:fs'
import { createJiti } from 'jiti'
import { ApplicationRuntime } from 'pawl-agent'

const jiti = createJiti(import.meta.url, { nativeModules: ['pawl-agent', 'zod', 'better-sqlite3'] })
const { watchedApp, RUN, TASK } = await jiti.import('./reference.ts')
const [store, folder, plan] = process.argv.slice(2)

let passed = 0
function reach(point) {
  writeSync(1, `${point}\n`)
  if (++passed === Number(plan)) process.kill(process.pid, 'SIGKILL')
}

/** A trigger fires inside the statement's transaction, and so just before its commit. */
function straddle(service, method, table) {
  const original = service[method]
  let touched = false
  site.function(`touch_${table}`, () => {
    touched = true
    reach(`before ${table}`)
  })
  site.exec(`CREATE TEMP TRIGGER on_${table} AFTER INSERT ON ${table} BEGIN SELECT touch_${table}(); END`)
  service[method] = (...input) => {
    touched = false
    const result = original(...input)
    if (touched) reach(`after ${table}`)
    return result
  }
}

const { app, site } = watchedApp(folder)
straddle(app.services.candidates, 'put', 'drafts')
straddle(app.services.candidates, 'adopt', 'posts')
straddle(app.services.projector, 'project', 'timeline')

const stopping = new AbortController()
function onEvent({ seq, type, ref }) {
  if (plan === 'stop' && type === 'candidate.submitted' && ref.parent) stopping.abort()
  // An entry is heard as soon as its commit is stored, before anything acts on it.
  if (seq) reach(`entry ${seq}`)
}

const runtime = await ApplicationRuntime.open({ store })
await runtime.run(app, TASK, { id: RUN, onEvent, signal: stopping.signal })
await runtime.close()
