import assert from 'node:assert/strict'
import { ApplicationRuntime } from '../../dist/index.js'
import { report, stopwatch, trial } from '../measure.mjs'
import { treeApp } from './app.mjs'

const app = treeApp(trial.size)
const runtime = await ApplicationRuntime.open({ store: trial.database, applications: [app] })

const elapsed = stopwatch()
const { output, error } = await runtime.run(app, 'root')
const cost = elapsed()

assert.equal(output ?? error, String(trial.size))
await runtime.close()
report(cost)
