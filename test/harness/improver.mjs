// Races one edit, and kills itself before a given model call. Each effect would leave a line in a file.
import { appendFileSync } from 'node:fs'
import { ApplicationRuntime, tool } from '../../dist/index.js'

const { store, baseUrl, effects, tasks, edits, killAt } = JSON.parse(process.argv[2])
const effect = () => appendFileSync(effects, 'happened\n')
const app = {
  id: 'adder',
  version: '1',
  roles: { main: { instructions: 'Add.', tools: ['note'] } },
  tools: { note: tool({ run: effect, simulate: () => 'noted' }) },
  adopt: { run: effect },
}
let calls = 0
const onFaultPoint = (point) =>
  point === 'model:before' && ++calls === killAt && process.kill(process.pid, 'SIGKILL')
const runtime = await ApplicationRuntime.open({
  store,
  baseUrl,
  model: 'stand-in',
  applications: [app],
  onFaultPoint,
})
// An operator, or a server at its start, may well resume whatever a crash has left.
for (const { id } of await runtime.list({ rollout: true, status: 'stopped' })) await runtime.resume(id)
console.log(JSON.stringify(await runtime.improve(app, tasks, { edits, concurrency: 1 })))
await runtime.close()
