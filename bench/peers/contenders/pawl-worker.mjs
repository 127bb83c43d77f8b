// One process both queues the runs and is their worker, with room for all of them, as DBOS's queue has.
import { setTimeout as sleep } from 'node:timers/promises'
import { ApplicationRuntime } from '../../../dist/index.js'
import { startWorker } from '../../../dist/workers/index.js'
import { trial } from '../../measure.mjs'
import { answered, TASK } from '../workload.mjs'
import { readerApp } from './pawl.mjs'

const POLL = 20

export async function open() {
  const app = readerApp()
  const options = { store: trial.database, applications: [app] }
  const [runtime] = await Promise.all([
    ApplicationRuntime.open(options),
    startWorker({ ...options, concurrency: trial.runs }),
  ])

  async function resultOf(id) {
    await answered
    for (;;) {
      const { status, output, error } = await runtime.show(id)
      if (status !== 'running') return output ?? error
      await sleep(POLL)
    }
  }

  return {
    run: (id) => runtime.run(app, TASK, { id, detach: true }).then(() => resultOf(id)),
    resume: resultOf,
  }
}
