// A workflow with one step for the model and one for the tool, and no agent library on top.
import { DBOS } from '@dbos-inc/dbos-sdk'
import { trial } from '../../measure.mjs'
import { answered, nextTurn, readPage, TASK } from '../workload.mjs'

const POLL = 20

async function read(task) {
  const history = [task]
  for (;;) {
    const turn = await DBOS.runStep(async () => nextTurn(history.length), { name: 'model' })
    if (typeof turn === 'string') return turn
    history.push(turn, await DBOS.runStep(async () => readPage(turn[0][1]), { name: 'page' }))
  }
}

async function resultOf(id) {
  await answered
  return DBOS.retrieveWorkflow(id).getResult({ pollingIntervalMs: POLL })
}

export async function open() {
  const reader = DBOS.registerWorkflow(read, { name: 'reader' })
  DBOS.setConfig({ name: 'reader', systemDatabaseUrl: trial.database, logLevel: 'error', enableOTLP: false })
  await DBOS.launch()
  // By default a queue is polled once a second.
  if (trial.queued) await DBOS.registerQueue('runs', { minPollingIntervalMs: 100 })

  async function enqueue(id) {
    await DBOS.startWorkflow(reader, { workflowID: id, queueName: 'runs' })(TASK)
    return resultOf(id)
  }

  // Its launch recovers the runs of the process before.
  return {
    run: trial.queued ? enqueue : (id) => DBOS.withNextWorkflowID(id, () => reader(TASK)),
    resume: resultOf,
  }
}
