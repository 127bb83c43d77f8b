import assert from 'node:assert/strict'
import { ApplicationRuntime } from '../../dist/index.js'
import { database, measure, size } from '../measure.mjs'
import { treeApp } from './app.mjs'

const app = treeApp(size)
const runtime = await ApplicationRuntime.open({ store: database, applications: [app] })

await measure({
  run: () => runtime.run(app, 'root'),
  verify: ({ output, error }) => assert.equal(output ?? error, String(size)),
  close: () => runtime.close(),
})
