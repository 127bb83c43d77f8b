import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import Sqlite from 'better-sqlite3'
import { test } from 'vitest'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { appOf, expectRefusal } from './support.ts'

test('a run whose snapshot was edited in the store is refused, with nothing written', async () => {
  const store = join(scratch(), 'pawl.db')
  const runtime = await openRuntime({ store })
  await runtime.run(appOf([call('ask_human', { question: 'Go?' })], { role: { askHuman: true } }), 'Go.', {
    id: 'r',
  })

  const database = new Sqlite(store)
  database.exec(`UPDATE entries SET body = replace(body, '"steps":200', '"steps":999') WHERE seq = 1`)
  database.function('crc32', (body) => crc32(body)).exec('UPDATE entries SET checksum = crc32(body)')
  database.close()

  const verbs = { resume: {}, send: 'More.', migrate: {}, fork: { at: 1 } }
  for (const [verb, input] of Object.entries(verbs)) {
    await expectRefusal(runtime, 'r', 'snapshot_tampered', () => runtime[verb]('r', input))
  }
})
