import { expect, onTestFinished, test } from 'vitest'
import { startWorker } from '../../src/workers/index.ts'
import { REFUND, shop } from './apps.ts'
import { collect, openServer } from './server.ts'

test('a server that only queues leaves every step to a worker, and streams what that does', async () => {
  const [here, there] = [shop(), shop()]
  const { store, post, stream } = await openServer({ applications: [here.app], queueOnly: true })
  const worker = await startWorker({ store, applications: [there.app] })
  onTestFinished(() => worker.close())

  const { pending } = await post('runs?wait=true', { id: 'one', task: 'Refund' })
  const events = collect(stream('runs/one/events'))
  expect((await post(`runs/one/pending/${pending[0].id}/approve?wait=true`)).status).toBe('completed')
  expect((await events).at(-1).type).toBe('run.completed')
  expect([here.app.model.requests, here.paid, there.paid]).toEqual([[], [], [REFUND]])
})
