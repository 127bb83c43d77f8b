// A process that takes up the shop's runs once it is told to go, and sends back their results.
import { once } from 'node:events'
import { ApplicationRuntime } from 'pawl-agent'
import { shop } from './shop.mjs'

const { store, ids, ...options } = JSON.parse(process.argv[2])
const app = shop(options)
const runtime = await ApplicationRuntime.open({ store, applications: [app] })
process.send('ready')
await once(process, 'message')
const results = await Promise.all(ids.map((id) => runtime.run(app, 'Pay', { id })))
await runtime.close()
process.send(results, () => process.disconnect())
