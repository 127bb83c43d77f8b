import Sqlite from 'better-sqlite3'
import { sqliteProjector } from 'pawl-agent'
import { expect, onTestFinished, test } from 'vitest'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { appOf, runOf } from './support.ts'

/** A view with a row for each event that it is given. It fails, after its insert, at the type in `failAt`. */
function viewIn(database = new Sqlite(':memory:'), name = 'view') {
  onTestFinished(() => void database.close())
  database.exec(`CREATE TABLE ${name} (event TEXT)`)
  const view = {
    failAt: undefined,
    events: () => database.prepare(`SELECT event FROM ${name}`).pluck().all().map(JSON.parse),
  }
  const update = (event) => {
    database.prepare(`INSERT INTO ${name} VALUES (?)`).run(JSON.stringify(event))
    if (event.type === view.failAt) throw new Error('The disk is full.')
  }
  return Object.assign(view, { database, projector: sqliteProjector(database, update, { name }) })
}

const asking = [call('ask_human', { question: 'Go on?' }), 'Ok.']
const projected = ({ projector }, script = ['Ok.']) =>
  appOf(script, { role: { askHuman: true }, services: { projector } })

test('a failed event holds back all that follow it, and leaves the run alone', async () => {
  const view = Object.assign(viewIn(), { failAt: 'report.submitted' })
  const { runtime, result, events, show } = await runOf(projected(view))
  const all = await events()
  const passed = all.findIndex(({ type }) => type === view.failAt)
  const behind = { lag: all.length - passed, error: 'The disk is full.' }

  expect(result.output).toBe('Ok.')
  expect((await show()).projection).toEqual(behind)
  expect((await runtime.reconcile('r')).projection).toEqual(behind)
  expect(view.events()).toEqual(all.slice(0, passed))

  view.failAt = undefined
  await runtime.resume('r')
  expect((await show()).projection).toEqual({ lag: 0 })
  expect(view.events()).toEqual(all)
})

test('a failed event is tried again when the run completes', async () => {
  const view = Object.assign(viewIn(), { failAt: 'run.created' })
  const runtime = await openRuntime()
  const onEvent = ({ type }) => type === 'run.completed' && Object.assign(view, { failAt: undefined })
  await runtime.run(projected(view), 'Go.', { id: 'r', onEvent })
  expect(view.events()).toEqual(await eventsOf(runtime, 'r'))
})

test('the view follows decisions, rewinds and cancels, and hears what a listener hears', async () => {
  const [view, runtime, heard] = [viewIn(), await openRuntime(), []]
  const onEvent = (event) => event.seq && heard.push(event)
  const { pending } = await runtime.run(projected(view, asking), 'Go.', { id: 'r', onEvent })
  expect(view.events()).toEqual(heard)
  for (const act of [
    () => runtime.answer('r', pending[0].id, 'Yes.'),
    () => runtime.rewind('r', { to: 3 }),
    () => runtime.cancel('r'),
  ]) {
    await act()
    expect(view.events()).toEqual(await eventsOf(runtime, 'r'))
  }
})

test('pumps that race project each event once, and two views keep their own cursors', async () => {
  const first = viewIn()
  const second = Object.assign(viewIn(first.database, 'other'), { failAt: 'run.created' })
  const { runtime, events } = await runOf(projected(second))
  const all = await events()
  for (const event of [...all, ...all]) first.projector.project(event)
  second.failAt = undefined
  await Promise.all([runtime.reconcile('r'), runtime.reconcile('r')])
  expect([first.events(), second.events()]).toEqual([all, all])
})

test('a new run that takes a used id has keys of its own', async () => {
  const view = viewIn()
  const { runtime, events } = await runOf(projected(view))
  const first = await events()
  await runtime.delete('r')
  await runtime.run(projected(view), 'Go.', { id: 'r' })
  expect(view.events()).toEqual([...first, ...(await events())])
})

test('so has a fork that takes a used id', async () => {
  const view = viewIn()
  const { runtime, events } = await runOf(projected(view, asking))
  const at = (await events()).length
  for (const answer of ['Yes.', 'No.']) {
    const { pending } = await runtime.fork('r', { at, id: 'copy' })
    await runtime.answer('copy', pending[0].id, answer)
    await runtime.delete('copy')
  }
  expect(view.events().flatMap(({ answer }) => answer ?? [])).toEqual(['Yes.', 'No.'])
})

test('a run that moves to another store is not projected twice', async () => {
  const [view, folder] = [viewIn(), scratch()]
  const app = projected(view, asking)
  await (await runOf(app)).runtime.export('r', folder)
  const runtime = await openRuntime({ applications: [app] })
  await runtime.answer('r', (await runtime.import(folder)).pending[0].id, 'Yes.')
  await runtime.resume('r')
  expect(view.events()).toEqual(await eventsOf(runtime, 'r'))
})

test('a projector that could leave its transaction is refused', () => {
  expect(() => sqliteProjector(viewIn().database, async () => {})).toThrow(/must be synchronous/)
})
