import { setTimeout as sleep } from 'node:timers/promises'
import { ApplicationRuntime, defineApplication, tool } from '../../dist/index.js'
import { startWorker } from '../../dist/workers/index.js'
import { z } from '../../node_modules/zod/index.js'
import { bareModel } from '../model.mjs'
import {
  ANSWER,
  finish,
  halt,
  ids,
  nextTurn,
  readPage,
  schema,
  start,
  steps,
  url,
  variant,
} from './workload.mjs'

const [effect, through] = variant.split(' ')
const store = `${url}?schema=${schema}`
const app = defineApplication({
  id: 'reader',
  version: '1',
  model: bareModel((prompt) => {
    const turn = nextTurn(prompt.length / 2 - 1)
    return turn === ANSWER ? turn : [['page', { number: turn }]]
  }),
  roles: { reader: { instructions: 'Read each page in turn.', tools: ['page'] } },
  tools: { page: tool({ input: z.object({ number: z.number() }), effect, run: readPage }) },
  limits: { steps: steps + 2 },
})

// A resume is timed from before the first connection, as DBOS recovers within its launch.
if (halt === 'time') start()
if (halt === 'time' && through) {
  await startWorker({ store, applications: [app] })
  await sleep(60_000)
}
const runtime = await ApplicationRuntime.open({ store, applications: [app] })
const runAll = (options) =>
  Promise.all(ids.map((id) => runtime.run(app, 'Read the book.', { id, ...options })))

if (through) await startWorker({ store, applications: [app], concurrency: ids.length })
if (halt !== 'time') start()
if (through) {
  await runAll({ detach: true })
  const { store } = ApplicationRuntime.hostOf(runtime)
  while ((await store.list({ statuses: ['queued', 'running'], limit: 1 })).length) await sleep(20)
}
const results = through ? await Promise.all(ids.map((id) => runtime.show(id))) : await runAll()
finish(results.map(({ output }) => output))
