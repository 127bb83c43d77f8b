import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import Sqlite from 'better-sqlite3'
import fc from 'fast-check'
import { ApplicationRuntime } from 'pawl-agent'
import { expect, test } from 'vitest'
import { eventsOf, openRuntime } from '../support/runtime.ts'
import { fuzz, outcomeOf } from './fuzz.ts'
import { shop } from './shop.mjs'
import { failure, openShop } from './support.ts'

const PAGE = 8192
const filled = (bytes, value, start, end) => Buffer.from(bytes).fill(value, start, end)

test.each([
  ['is missing', () => undefined],
  ['holds only its older commits', (log) => log.subarray(0, log.length - 5 * PAGE)],
  ['has a changed page', (log) => filled(log, 'x', log.length >> 1, (log.length >> 1) + 8)],
])('a write-ahead log that %s after a kill is named, and nothing is paid again', async (_, damage) => {
  const { store, run, paid, expectToFinish } = openShop()
  await run({ env: { DIE_AT: '3' } })
  const [database, log] = [store, `${store}-wal`].map((file) => readFileSync(file))
  for (const suffix of ['-wal', '-shm']) rmSync(store + suffix)
  if (damage(log)) writeFileSync(`${store}-wal`, damage(log))

  const lost = failure('store_corrupt', /pawl.db has lost its latest commits: its -wal file/)
  await expect(openRuntime({ store })).rejects.toMatchObject(lost)
  expect(await run()).toMatchObject({ exit: 2, error: lost })
  expect(paid()).toEqual([1, 2, 3])

  writeFileSync(store, database)
  writeFileSync(`${store}-wal`, log)
  await expectToFinish()
})

test('a store that is deleted after a kill, or whose last run is, raises no alarm', async () => {
  const { store, ledger, run, expectToFinish } = openShop()
  await run({ env: { DIE_AT: '1' } })
  await (await openRuntime({ store })).delete('job')
  expect(await (await openRuntime({ store })).list()).toEqual([])

  await run({ env: { DIE_AT: '1' } })
  for (const file of [store, `${store}-wal`, `${store}-shm`, ledger]) rmSync(file)
  await expectToFinish()
})

test.each([
  ['runs', /its index has lost the run "job"/],
  ['entries', /a journal ends at entry \d+, and had \d+ or more/],
])('an index of %s that has lost its last row is named, and nothing is paid again', async (table, words) => {
  const { store, run, paid } = openShop()
  await run({ env: { DIE_AT: '3' } })
  await (await openRuntime({ store })).close()
  const database = new Sqlite(store)
  const root = database.prepare('SELECT rootpage FROM sqlite_schema WHERE name = ?').pluck()
  const rowCountAt = (root.get(`sqlite_autoindex_${table}_1`) - 1) * PAGE + 4
  database.close()
  const bytes = readFileSync(store)
  bytes[rowCountAt] -= 1
  writeFileSync(store, bytes)

  expect(await run()).toMatchObject({ error: failure('store_corrupt', words) })
  expect(paid()).toEqual([1, 2, 3])
})

test('a store with a changed byte, a wiped page or a lost end gives the whole run, or says that it is damaged', async () => {
  const { store, ledger } = openShop()
  const writer = await openRuntime({ store })
  await writer.run(shop(ledger), 'Pay', { id: 'job' })
  const events = await eventsOf(writer, 'job')
  await writer.close()
  const whole = readFileSync(store)

  // Most bytes are unused, and much of a page's structure is at its two ends.
  const used = [...whole.keys()].filter((at) => whole[at] !== 0)
  const structural = used.filter((at) => (at + 100) % PAGE < 200)
  const page = fc.nat(whole.length / PAGE - 1).map((index) => index * PAGE)
  const damage = fc.oneof(
    fc.record({ flip: fc.constantFrom(...structural), bit: fc.nat(7) }),
    fc.record({ flip: fc.nat(used.length - 1).map((index) => used[index]), bit: fc.nat(7) }),
    fc.record({ wipe: page, value: fc.nat(255) }),
    fc.record({ cut: fc.integer({ min: 100, max: whole.length - 1 }) }),
  )

  await fuzz(damage, async ({ flip, bit, wipe, value, cut }) => {
    if (cut) writeFileSync(store, whole.subarray(0, cut))
    else if (flip === undefined) writeFileSync(store, filled(whole, value, wipe, wipe + PAGE))
    else writeFileSync(store, filled(whole, whole[flip] ^ (1 << bit), flip, flip + 1))

    const { result, error } = await outcomeOf(async () => {
      const runtime = await ApplicationRuntime.open({ store })
      return eventsOf(runtime, 'job').finally(() => runtime.close())
    })
    if (error) expect(error.code, error.message).toMatch(/_corrupt$|^store_unreadable$|^format_too_new$/)
    else expect(result).toEqual(events)
  })
})
