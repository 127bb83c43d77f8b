import { ApplicationRegistry } from 'pawl-agent'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOn, filesIn, write } from '../workspace/support.ts'
import { appOf, resultsSeen } from './support.ts'

const shop = (pay = {}, rest = {}) =>
  appOf([call('pay', { amount: 5 }), 'Paid.'], { pay: { approval: true, run: () => 'paid', ...pay } }, rest)
const instructed = (instructions) => ({ roles: { main: { instructions, tools: ['pay'] } } })
const blocked = (code, words) => ({
  status: 'blocked',
  error: { code, message: expect.stringContaining(words) },
})

/** A run that waits for an approval, and a way to start a runtime with other code on its store. */
async function parked(app = shop()) {
  const store = await newStore()
  const deploy = (...applications) => openRuntime({ store, applications })
  const { id, pending } = await (await deploy()).run(app, 'Go')
  return { id, item: pending[0].id, deploy }
}

test('the config hash covers what is declared, and no function source or secret', async () => {
  const hash = async (app) => (await new ApplicationRegistry().register(app)).ref.configHash
  const same = [
    shop(),
    shop({ run: () => 'other' }),
    shop({}, { services: { credentials: { KEY: 'secret' } } }),
  ]
  const different = [
    shop(),
    ...[{ effect: 'read' }, { timeout: 5 }, { approval: false }, { lookup() {} }].map((pay) => shop(pay)),
    shop({ input: z.object({ amount: z.number() }) }),
    shop({}, instructed('Other.')),
    shop({}, { limits: { steps: 5 } }),
    shop({}, { checks: [{ id: 'paid', match: /paid/ }] }),
    shop({}, { checks: [{ id: 'paid', match: /paid/i }] }),
    shop({}, { adopt: { run() {} } }),
  ]
  expect(new Set(await Promise.all(same.map(hash))).size).toBe(1)
  expect(new Set(await Promise.all(different.map(hash))).size).toBe(different.length)
})

test('among several versions, a run finds its own', async () => {
  const { id, item, deploy } = await parked()
  const [old, next] = [vi.fn(), vi.fn()]
  const runtime = await deploy(shop({ run: old }), shop({ run: next }, { version: '2' }))
  await runtime.approve(id, item)
  expect((await runtime.resume(id)).status).toBe('completed')
  expect([old, next].map(({ mock }) => mock.calls.length)).toEqual([1, 0])
})

const context = { provide: () => 'Today is Monday.' }

test.each([
  ['is not loaded', [], blocked('app_missing', 'shop')],
  [
    'has changed',
    [shop({}, instructed('New.'))],
    blocked('app_changed', 'instructions: "Do as asked." → "New."'),
  ],
  ['lacks a service', [shop()], blocked('app_changed', 'services.context is missing')],
  ['lacks a credential', [shop({}, { services: { context } })], blocked('app_changed', 'credentials.KEY')],
])('a run whose app %s is blocked, and nothing is written', async (_, applications, expected) => {
  const { id, item, deploy } = await parked(
    shop({}, { services: { context, credentials: { KEY: 'secret' } } }),
  )
  const runtime = await deploy(...applications)
  await runtime.approve(id, item)
  const before = await eventsOf(runtime, id)
  expect(await runtime.resume(id, { limits: { steps: 9 } })).toMatchObject(expected)
  expect(await eventsOf(runtime, id)).toEqual(before)
})

// https://github.com/czpython/druks/issues/619
test('after a deploy, a parked run shows as blocked, and no longer once the app is put back', async () => {
  const { id, item, deploy } = await parked()
  const changed = await deploy(shop({}, instructed('New.')))
  expect(await changed.approve(id, item)).toMatchObject({
    error: { hint: expect.stringContaining('migrate') },
  })
  expect((await changed.show(id)).status).toBe('blocked')
  await changed.resume(id)
  expect(await (await deploy()).list({ status: 'blocked' })).toMatchObject([{ id }])

  const restored = await deploy(shop())
  expect((await restored.show(id)).status).toBe('waiting')
  expect((await restored.resume(id)).status).toBe('completed')
})

test('migrating is journaled, and keeps an approval that the change does not touch', async () => {
  const { id, item, deploy } = await parked()
  const app = shop({}, instructed('New.'))
  const runtime = await deploy(app)
  await runtime.approve(id, item)
  await runtime.migrate(id)
  await runtime.migrate(id)

  expect((await runtime.resume(id)).status).toBe('completed')
  expect(app.model.requests).toMatchObject([{ system: 'New.' }])
  expect(await eventsOf(runtime, id, 'run.migrated')).toHaveLength(1)
})

test('migrating voids the approval of a tool that changed, and keeps the edit', async () => {
  const { id, item, deploy } = await parked()
  const app = shop({ description: 'Pays in pounds', run: ({ amount }) => `paid ${amount}` })
  const runtime = await deploy(app)
  await runtime.approve(id, item, { input: { amount: 3 } })
  await runtime.migrate(id)

  const { pending } = await runtime.resume(id)
  expect(pending).toMatchObject([{ kind: 'approval', input: { amount: 3 } }])
  await expect(runtime.approve(id, item)).rejects.toMatchObject({ code: 'not_pending' })
  await runtime.approve(id, pending[0].id)
  await runtime.resume(id)
  expect(resultsSeen(app)[0].value).toMatch(/changed the arguments.*paid 3/s)
})

test('migrating to a new check voids the verdict, and the approval of its adoption', async () => {
  const adopt = { approval: true, run: vi.fn() }
  const notes = (checks) => appOf(['TODO', 'Good.'], {}, { adopt, checks })
  const { id, item, deploy } = await parked(notes([]))
  const runtime = await deploy(notes([{ id: 'done', notMatch: 'TODO' }]))
  await runtime.approve(id, item)
  await runtime.migrate(id)

  expect((await runtime.resume(id)).pending).toMatchObject([{ name: 'adopt', input: 'Good.' }])
  expect(adopt.run).not.toHaveBeenCalled()
})

test('migrating is refused when the app has lost a role that the run uses', async () => {
  const { id, deploy } = await parked()
  const runtime = await deploy(shop({}, { roles: { other: { instructions: '' } } }))
  await expect(runtime.migrate(id)).rejects.toMatchObject({ code: 'migration_refused' })
})

test('a run keeps its model until it is migrated to another', async () => {
  const { id, item, deploy } = await parked()
  const runtime = await deploy(shop())
  const model = { ...shop().model, modelId: 'larger' }
  await runtime.approve(id, item)
  expect(await runtime.resume(id, { model })).toMatchObject(blocked('app_changed', 'larger'))
  await runtime.migrate(id, { model })
  expect((await runtime.resume(id, { model })).status).toBe('completed')
  expect(model.requests).toHaveLength(1)
})

test('a resumed run sees the context that it saw before', async () => {
  const { id, item, deploy } = await parked(shop({}, { services: { context } }))
  const app = shop({}, { services: { context: { provide: () => 'Today is Friday.' } } })
  const runtime = await deploy(app)
  await runtime.approve(id, item)
  await runtime.resume(id)
  expect(JSON.stringify(app.model.requests).match(/Today is \w+/g)).toEqual(['Today is Monday'])
})

test('a verdict that a rewind brings back is void under the checks of a later migration', async () => {
  const [runtime, app] = [await openRuntime(), appOf(['TODO', 'Notes.'])]
  const { id } = await runtime.run(app, 'Go')
  await runtime.migrate(id, { app: { ...app, checks: [{ id: 'finished', notMatch: 'TODO' }] } })
  const [{ seq }] = await eventsOf(runtime, id, 'report.validated')
  await runtime.rewind(id, { to: seq })
  expect(await runtime.resume(id)).toMatchObject({ status: 'completed', output: 'Notes.' })
})

test('an approval to change one folder does not carry over to another', async () => {
  const [runtime, first, second] = [await openRuntime(), scratch(), scratch()]
  const app = appOn(first, [write('new.txt', 'Text.'), 'Done.'], {
    tools: ['write_file'],
    workspace: { approval: true },
  })
  const { id, pending } = await runtime.run(app, 'Go')
  await runtime.approve(id, pending[0].id)
  await runtime.migrate(id, { app: { ...app, workspace: { ...app.workspace, path: second } } })
  expect((await runtime.resume(id)).pending).toMatchObject([{ kind: 'approval', name: 'adopt' }])
  expect(filesIn(second)).toEqual({})
})
