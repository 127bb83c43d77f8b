// Grows the 1,000-trace tree in a process of its own. At the given model call it dies, or its model hangs.
import { once } from 'node:events'
import { ApplicationRuntime } from 'pawl-agent'
import { treeApp } from './tree-app.mjs'

const [store, fate, at] = process.argv.slice(2)
const app = treeApp()
const { doStream } = app.model
const calls = { asked: 0, hung: 0, aborted: 0 }

app.model.doStream = async (request) => {
  if (++calls.asked < Number(at)) return doStream(request)
  if (fate === 'die') process.kill(process.pid, 'SIGKILL')
  if (calls.hung++ === 0) process.send('hung')
  if (!request.abortSignal.aborted) await once(request.abortSignal, 'abort')
  calls.aborted++
  throw request.abortSignal.reason
}

const runtime = await ApplicationRuntime.open({ store })
const { status } = await runtime.run(app, 'root', { id: 'tree' })
await runtime.close()
console.log(JSON.stringify({ status, ...calls }))
