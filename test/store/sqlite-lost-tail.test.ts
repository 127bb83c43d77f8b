import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { shop } from '../server/apps.ts'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'

test('an entry that the database has lost, and replaced with another, is not acted on', async () => {
  const { app, paid } = shop()
  const options = { store: join(scratch(), 'pawl.db'), applications: [app] }
  const [here, there] = [await openRuntime(options), await openRuntime(options)]
  const { id, pending } = await here.run(app, 'Refund it')
  await here.approve(id, pending[0].id)

  const [{ seq }] = await eventsOf(here, id, 'pending.resolved')
  const undoCommit = `DELETE FROM entries WHERE seq = ${seq}; UPDATE runs SET changed = ${seq - 1}`
  new Sqlite(options.store).exec(undoCommit).close()
  await there.deny(id, pending[0].id)
  expect((await here.resume(id)).status).toBe('completed')
  expect(paid).toEqual([])
})
