import { execFileSync } from 'node:child_process'
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { appOf, hang, until } from '../runs/support.ts'
import { call, openRuntime, scratch } from '../support/runtime.ts'

const LARGE = 'large '.repeat(1000)
const newFile = () => join(scratch(), 'pawl.db')

function sql(file, statement) {
  const database = new Sqlite(file).exec('PRAGMA foreign_keys = OFF')
  const prepared = database.prepare(statement)
  const result = prepared.reader ? prepared.pluck().get() : prepared.run()
  database.close()
  return result
}

/** A closed store that holds the run `job`. */
async function storeAfter(app, task = 'Go') {
  const store = newFile()
  const runtime = await openRuntime({ store })
  await runtime.run(app, task, { id: 'job' })
  await runtime.close()
  return store
}

describe('opening', () => {
  test('a new store can be read by its owner alone', async () => {
    expect(statSync(await storeAfter(appOf(['Done.']))).mode & 0o777).toBe(0o600)
  })

  const ours = (damage) => async () => {
    const file = await storeAfter(appOf(['Done.']))
    damage(file)
    return file
  }
  const other = (make) => () => {
    const file = newFile()
    make(file)
    return file
  }

  test.each([
    ['of a newer format', ours((file) => sql(file, 'PRAGMA user_version = 99')), 'format_too_new'],
    ['that is cut short', ours((file) => truncateSync(file, 5000)), 'store_corrupt'],
    ['of another program', other((file) => sql(file, 'CREATE TABLE runs (id)')), 'store_unreadable'],
    ['of plain text', other((file) => writeFileSync(file, 'id: my-app\n')), 'store_corrupt'],
  ])('a file %s is refused by name, and left as it was', async (_, make, code) => {
    const store = await make()
    const before = readFileSync(store)
    await expect(openRuntime({ store })).rejects.toMatchObject({
      code,
      message: expect.stringContaining(store),
    })
    expect(readFileSync(store).equals(before)).toBe(true)
  })
})

test.each([
  ['a missing entry', 'DELETE FROM entries WHERE seq = 3', 'journal_corrupt'],
  ['an entry that is not JSON', "UPDATE entries SET body = '{' WHERE seq = 3", 'store_corrupt'],
  ['a missing value', 'DELETE FROM blobs', 'store_corrupt'],
  ['an altered value', "UPDATE blobs SET body = replace(body, 'large', 'small')", 'store_corrupt'],
  [
    'an altered entry',
    "UPDATE entries SET body = replace(body, 'pay', 'pat') WHERE seq = 4",
    'store_corrupt',
  ],
])('a run with %s is refused, harms no other, and can be deleted', async (_, damage, code) => {
  const app = appOf([call('pay')], { pay: { approval: true, run() {} } })
  const store = await storeAfter(app, LARGE)
  sql(store, damage)

  const runtime = await openRuntime({ store })
  await expect(runtime.resume('job')).rejects.toMatchObject({ code })
  expect((await runtime.run(app, 'Go')).status).toBe('waiting')
  await runtime.delete('job')
  expect(sql(store, 'SELECT count(*) FROM blobs')).toBe(0)
})

describe('size', () => {
  const sizeAfter = async (steps, result) => {
    const script = ({ step }) => (step < steps ? call('read') : 'Done.')
    const app = appOf(script, { read: { effect: 'read', run: result } }, { limits: { steps: 1000 } })
    return statSync(await storeAfter(app)).size
  }

  test('the last steps of a long run take about as much room as the first', async () => {
    const [none, half, whole] = await Promise.all(
      [0, 200, 400].map((steps) => sizeAfter(steps, () => 'text')),
    )
    // Saving the whole history at each step would make it three times as much.
    expect(whole - half).toBeLessThan(1.5 * (half - none))
  })

  test.each([30_000, 1_000_000])('a value of %i characters is stored once', async (length) => {
    const size = (steps) => sizeAfter(steps, () => 'x'.repeat(length))
    expect((await size(11)) - (await size(1))).toBeLessThan(length)
  })
})

test('intents, decisions and changes of status are flushed, and other steps are not', async () => {
  const prepare = vi.spyOn(Sqlite.prototype, 'prepare')
  onTestFinished(() => prepare.mockRestore())
  const runtime = await openRuntime({ store: newFile() })
  const flushed = {}
  const FULL = 2
  const note = (what) => {
    flushed[what] = prepare.mock.contexts[0].pragma('synchronous', { simple: true }) === FULL
  }
  const tools = {
    read: { effect: 'read', run: () => note('read') },
    write: { run: () => note('write') },
    gated: { effect: 'read', approval: true, run() {} },
  }
  const app = appOf([call('read'), call('write'), call('gated'), 'Done.'], tools, {
    adopt: { run: () => note('adopt') },
  })

  const { id } = await runtime.run(app, 'Go', { detach: true })
  note('accepted')
  await runtime.approve(id, (await runtime.resume(id)).pending[0].id)
  note('decided')
  await runtime.resume(id)
  note('completed')
  expect(flushed).toEqual({
    accepted: true,
    read: false,
    write: true,
    decided: true,
    adopt: true,
    completed: true,
  })
})

test('an effect whose intent cannot be stored does not begin, and the run goes on once it can', async () => {
  const [store, run] = [newFile(), vi.fn()]
  const runtime = await openRuntime({ store })
  const failing = "WHEN NEW.body LIKE '%effect.started%' BEGIN SELECT json('not json'); END"
  sql(store, `CREATE TRIGGER broken BEFORE INSERT ON entries ${failing}`)
  const { id, ...result } = await runtime.run(appOf([call('pay'), 'Done.'], { pay: { run } }), 'Go')
  expect(result).toMatchObject({ status: 'stopped', error: { code: 'store_unavailable' } })
  expect(run).not.toHaveBeenCalled()

  sql(store, 'DROP TRIGGER broken')
  expect((await runtime.resume(id)).status).toBe('completed')
  expect(run).toHaveBeenCalledOnce()
})

test('an owner that is wrongly taken for dead is fenced out', async () => {
  const [store, pay] = [newFile(), vi.fn()]
  const read = vi
    .fn(() => 'text')
    .mockImplementationOnce((input, context) => hang(input, context).catch(() => 'late'))
  const app = appOf([call('read'), call('pay'), 'Done.'], {
    read: { effect: 'read', run: read },
    pay: { run: pay },
  })
  const stale = (await openRuntime({ store })).run(app, 'Go', { id: 'job' }).catch((error) => error)
  await until(() => read.mock.calls.length)
  rmSync(`${store}-owners`, { recursive: true })

  expect((await (await openRuntime({ store })).run(app, 'Go', { id: 'job' })).status).toBe('completed')
  expect(await stale).toMatchObject({ code: 'ownership_lost' })
  expect(pay).toHaveBeenCalledOnce()
})

describe('what a run leaves on the disk', () => {
  const bytesIn = (folder) =>
    execFileSync('sh', ['-c', 'cat pawl.db pawl.db-wal'], { cwd: folder, maxBuffer: 2 ** 26 }).toString(
      'latin1',
    )

  test('goes with it, though the store stays open', async () => {
    const folder = scratch()
    const runtime = await openRuntime({ store: join(folder, 'pawl.db') })
    const tools = { read: { effect: 'read', run: (_, { runId }) => `${runId}-result `.repeat(1500) } }
    for (const id of ['first', 'private', 'last'])
      await runtime.run(appOf([call('read'), `${id}-answer`], tools), `${id}-task`, { id })
    expect(bytesIn(folder)).toContain('private-result')

    await runtime.delete('private')
    expect(bytesIn(folder).match(/private-\w+/g)).toBeNull()
    expect((await runtime.show('last')).output).toBe('last-answer')
  })

  test('is kept from git, and from other users in an export too', async () => {
    const [project, folder] = [scratch(), scratch()]
    const runtime = await openRuntime({ store: join(project, '.pawl/pawl.db') })
    await runtime.export((await runtime.run(appOf(['Done.']), 'Go')).id, folder)
    expect(readFileSync(join(project, '.pawl/.gitignore'), 'utf8')).toBe('*\n')
    for (const file of [join(folder, 'journal.jsonl'), join(project, '.pawl/pawl.db-wal')])
      expect(statSync(file).mode & 0o777).toBe(0o600)
  })
})

test("no effect begins once a tool has read the store's files, and another process has removed the log", async () => {
  const [store, pay] = [newFile(), vi.fn()]
  function search() {
    for (const suffix of ['', '-shm']) readFileSync(store + suffix)
    execFileSync(process.execPath, [
      join(import.meta.dirname, '../../dist/cli/main.js'),
      'list',
      '--store',
      store,
    ])
  }
  const app = appOf([call('search'), call('pay'), 'Done.'], {
    search: { effect: 'read', run: search },
    pay: { run: pay },
  })
  const runtime = await openRuntime({ store })
  await expect(runtime.run(app, 'Go', { id: 'r' })).rejects.toThrow('removed while it was in use')
  expect(pay).not.toHaveBeenCalled()
})
