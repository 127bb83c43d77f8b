import { expect, test } from 'vitest'
import { appOf } from '../runs/support.ts'
import { eventsOf, openRuntime } from '../support/runtime.ts'

const LARGE = 'large '.repeat(1000)

test('deleting a run spares the values that another shares, and frees its id', async () => {
  const [runtime, app] = [await openRuntime(), appOf([LARGE])]
  for (const id of ['first', 'second']) await runtime.run(app, LARGE, { id })
  const [old] = await eventsOf(runtime, 'first')
  await runtime.delete('first')

  await expect(runtime.show('first')).rejects.toMatchObject({ code: 'run_not_found' })
  expect((await runtime.show('second')).output).toBe(LARGE)
  await runtime.run(app, 'Another task', { id: 'first' })
  expect((await eventsOf(runtime, 'first'))[0].event_key).not.toBe(old.event_key)
})

test('a list is newest first, in pages, and a search takes its text literally', async () => {
  const runtime = await openRuntime()
  const tasks = { a: '100% sure', b: '100 percent', c: 'Say "hi"\0' }
  for (const [id, task] of Object.entries(tasks))
    await runtime.run(appOf(['Done.']), task, { id, detach: id === 'b' })
  const ids = async (filter) => (await runtime.list(filter)).map(({ id }) => id).join('')

  expect(await ids()).toBe('cba')
  expect(await ids({ before: 'c', limit: 1 })).toBe('b')
  expect(await ids({ status: 'completed' })).toBe('ca')
  expect([await ids({ search: '100%' }), await ids({ search: '"HI"' })]).toEqual(['a', 'c'])
})

test.each(['', '../run', 'a b', '-x', 'x'.repeat(201), 7])('the id %j is refused', async (id) => {
  const result = (await openRuntime()).run(appOf([]), 'Go', { id })
  await expect(result).rejects.toMatchObject({ code: 'invalid_argument' })
})
