// Runs the reference app in a process of its own. It is killed at the point that `plan` names or, if that is
// `stop`, stops the run once the repaired draft is saved.
import { createJiti } from 'jiti'
import { ApplicationRuntime } from 'pawl-agent'

const jiti = createJiti(import.meta.url, { nativeModules: ['pawl-agent', 'zod', 'better-sqlite3'] })
const { watchedApp, RUN, TASK } = await jiti.import('./reference.ts')
const [store, folder, plan] = process.argv.slice(2)
const { app } = watchedApp(folder, (point) => point === plan && process.kill(process.pid, 'SIGKILL'))

const stopping = new AbortController()
function onEvent({ type, ref }) {
  if (plan === 'stop' && type === 'candidate.submitted' && ref.parent) stopping.abort()
}

const runtime = await ApplicationRuntime.open({ store })
await runtime.run(app, TASK, { id: RUN, onEvent, signal: stopping.signal })
await runtime.close()
