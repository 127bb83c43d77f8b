import { setTimeout as sleep } from 'node:timers/promises'
import { DBOS } from '@dbos-inc/dbos-sdk'
import { ANSWER, finish, halt, ids, nextTurn, readPage, schema, start, url } from './workload.mjs'

const reader = DBOS.registerWorkflow(
  async (task) => {
    const history = [task]
    for (;;) {
      const turn = await DBOS.runStep(async () => nextTurn((history.length - 1) / 2), { name: 'model' })
      if (turn === ANSWER) return turn
      history.push(turn, await DBOS.runStep(async () => readPage(), { name: 'page' }))
    }
  },
  { name: 'reader' },
)
DBOS.setConfig({
  name: 'reader',
  systemDatabaseUrl: url,
  systemDatabaseSchemaName: schema,
  logLevel: 'error',
})

if (halt === 'time') start()
await DBOS.launch()
if (halt === 'time') await sleep(60_000)

start()
finish(await Promise.all(ids.map((id) => DBOS.withNextWorkflowID(id, () => reader('Read the book.')))))
