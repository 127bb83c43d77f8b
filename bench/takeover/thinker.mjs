// A worker with default settings, whose model never answers. It sends a message once it has all the runs.
import { ApplicationRuntime } from '../../dist/index.js'
import { startWorker } from '../../dist/workers/index.js'
import { bareModel } from '../model.mjs'

const [store, runs, order] = process.argv.slice(2)
let asked = 0
const doStream = () => new Promise(() => ++asked === Number(runs) && process.send('busy'))
const app = {
  id: 'thinker',
  version: '1',
  model: { ...bareModel(), doStream },
  roles: { main: { instructions: 'Think.' } },
}

await startWorker({ store, applications: [app] })
if (order) {
  const runtime = await ApplicationRuntime.open({ store })
  for (let n = 0; n < runs; n++) await runtime.run(app, 'Think.', { detach: true })
}
