import { chmodSync, chownSync, existsSync, mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { openRuntime } from '../support/runtime.ts'
import { shop } from './shop.mjs'
import { failure, openShop } from './support.ts'

/** No file may grow past this. The shell counts in blocks of 512 bytes. */
const withRoomFor = (kilobytes) => ({ line: `ulimit -f ${kilobytes * 2}; exec "$@"` })

describe('a full disk', () => {
  test.each([16, 200, 350, 500])(
    'at %i KB is named, and the run goes on once there is room',
    async (size) => {
      const { run, expectToFinish } = openShop()
      const { exit, error } = await run(withRoomFor(size))
      expect(exit).not.toBe(0)
      expect(error).toMatchObject({
        ...failure('store_unavailable', /pawl.db can't grow/),
        hint: expect.stringContaining('disk may be full'),
      })
      await expectToFinish()
    },
  )

  test('leaves no part of an export', async () => {
    const { cwd, pawl, expectToFinish } = openShop()
    await expectToFinish()
    const { error } = await pawl(['export', 'job', 'out'], withRoomFor(40))
    expect(error).toMatchObject(failure('write_failed', /out.*EFBIG/))
    expect(readdirSync(join(cwd, 'out'))).toEqual([])
    expect((await pawl(['export', 'job', 'out'])).exit).toBe(0)
  })
})

const NOBODY = 65534

/** Root may write anything, so it does this work as another user, who is given the folder. */
async function asOrdinaryUser(folder, work) {
  if (process.geteuid() !== 0) return work()
  for (const name of ['.', ...readdirSync(folder, { recursive: true })])
    chownSync(join(folder, name), NOBODY, 0)
  process.seteuid(NOBODY)
  await work().finally(() => process.seteuid(0))
}

test.each([
  ['file', 'pawl.db', 0o400],
  ['folder', '.', 0o500],
  ['folder of owners', 'pawl.db-owners', 0o500],
])('a store whose %s is read-only is named, and works again once it is not', async (_, name, mode) => {
  const { cwd, store, ledger, paid, expectToFinish } = openShop()
  const app = shop(ledger)
  const first = await openRuntime({ store })
  // This also loads all the code, which the other user may have no right to read.
  await first.run(shop(join(cwd, 'other')), 'Pay')
  await first.run(app, 'Pay', { id: 'job', detach: true })
  await first.close()

  await asOrdinaryUser(cwd, async () => {
    chmodSync(join(cwd, name), mode)
    const resuming = openRuntime({ store }).then((runtime) =>
      runtime.resume('job', { app }).finally(() => runtime.close()),
    )
    await expect(resuming).rejects.toMatchObject(failure('store_unavailable', /pawl.db can't be written/))
    expect(paid()).toEqual([])

    chmodSync(join(cwd, name), mode | 0o200)
    await expectToFinish()
  })
})

test('a store that is a folder is named', async () => {
  const { store, run, ledger } = openShop()
  mkdirSync(store)
  expect((await run()).error).toMatchObject(failure('store_unavailable', /pawl.db is a folder/))
  expect(existsSync(ledger)).toBe(false)
})
