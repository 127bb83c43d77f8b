import { fileURLToPath } from 'node:url'
import { hashOf } from 'pawl-agent'
import { startModelServer } from 'pawl-agent/testing'
import { expect, onTestFinished, test } from 'vitest'
import { mortalRuntime } from '../support/mortal.ts'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { RUN, TASK, watchedApp } from './reference.ts'
import { expectRefusal, startProcess } from './support.ts'

const POST = 'Meet Lantern: 40 hours of light, for $49.'
const PUBLISHED = {
  drafts: ['c1', 'c2', 'c3'],
  posts: [POST],
  timeline: [
    'facts gave the artifact a1',
    'Progress 1: drafting',
    'c1 was drafted',
    'c2 was drafted',
    'c1 passed',
    'c2 failed no-placeholder',
    'Progress 2: repairing',
    'c3 was forked from c2',
    'c3 passed',
    'c3 was published',
  ],
}

/** Runs the app in another process, and then opens here what that process left. */
async function after(plan) {
  const [store, folder] = [await newStore(), scratch()]
  const work = (how) => startProcess('reference-worker.mjs', [store, folder, how]).ended
  const ended = await work(plan)
  const watched = watchedApp(folder)
  onTestFinished(() => void watched.site.close())
  return { ...ended, ...watched, work, runtime: await openRuntime({ store, applications: [watched.app] }) }
}

test('the reference app, stopped in one process and resumed in another', async () => {
  const { runtime, site, work, world } = await after('stop')
  const stopped = await runtime.show(RUN)
  expect(stopped.status).toBe('stopped')

  // The facts tool gave an artifact that leads back to its call, and the report cites it.
  const [artifact] = stopped.artifacts
  const [{ operations }] = await eventsOf(runtime, RUN, 'model.replied')
  const [{ report }] = await eventsOf(runtime, RUN, 'report.submitted')
  const hash = hashOf('{"product":"Lantern","price":"$49","battery":"40 hours"}')
  expect(artifact).toMatchObject({ tool: 'facts', operation: operations[0], hash })
  expect(report).toMatchObject({ artifacts: [artifact], progressRevision: 1, selected: 'c2' })

  // A passed. B failed for its placeholder, in the output scope only. B2 is forked from B, and not yet checked.
  const [a, b, b2] = stopped.candidates
  expect([a.state, b.state, b2.state]).toEqual(['passed', 'failed', 'proposed'])
  expect(b.validations[0].results.map(({ rule_id, scope, verdict }) => [rule_id, scope, verdict])).toEqual([
    ['citations', 'evidence', 'pass'],
    ['grounded', 'evidence', 'pass'],
    ['no-placeholder', 'output', 'fail'],
  ])
  expect(b2.ref.parent).toBe(b.ref.id)
  expect(world()).toMatchObject({ calls: ['facts', 'check c1', 'check c2'], posts: [] })

  // A new process adopts B2, and a third finds nothing to do. Neither runs the tool, or checks A, again.
  await work('finish')
  await work('finish')
  const { status, output, candidates } = await runtime.show(RUN)
  const finished = { ...PUBLISHED, calls: ['facts', 'check c1', 'check c2', 'check c3'] }
  expect({ status, output }).toEqual({ status: 'completed', output: POST })
  expect(candidates.map(({ state, validations }) => [state, validations.length])).toEqual([
    ['discarded', 1],
    ['discarded', 1],
    ['adopted', 1],
  ])
  const operation = site.prepare('SELECT operation FROM posts').pluck().get()
  expect(await eventsOf(runtime, RUN, 'candidate.adopted')).toMatchObject([
    { operation, result: { post: 1 } },
  ])
  expect(world()).toEqual(finished)

  // Reconciling projects nothing twice, and no rewind or fork crosses the adoption.
  for (let again = 0; again < 3; again++) expect((await runtime.reconcile(RUN)).projection.lag).toBe(0)
  const [adopted] = await eventsOf(runtime, RUN, 'candidate.adopted')
  for (let seq = 1; seq < adopted.seq; seq++) {
    await expectRefusal(runtime, RUN, 'rewind_barrier', () => runtime.rewind(RUN, { to: seq }))
    await expectRefusal(runtime, RUN, 'rewind_barrier', () => runtime.fork(RUN, { at: seq }))
  }
  expect(world()).toEqual(finished)
})

async function expectPublished(runtime, { app, world }, where) {
  const { output, usage } = await runtime.run(app, TASK, { id: RUN })
  const ending = { output, modelCalls: usage.modelCalls, ...world() }
  expect(ending, where).toMatchObject({ output: POST, modelCalls: 8, ...PUBLISHED })
}

test.each(['before posts', 'after posts'])('a kill just %s are committed publishes once', async (point) => {
  const { killed, runtime, ...watched } = await after(point)
  expect(killed).toBe(true)
  await expectPublished(runtime, watched, point)
})

test("a death at any entry, or on either side of the site's commits, ends in the same post and timeline", async () => {
  const store = await newStore()
  const heir = await openRuntime({ store })

  /** Gives the points that it passed. */
  async function dieAfter(count) {
    const [folder, points] = [scratch(), []]
    const { live, die, isAlive } = await mortalRuntime(store)
    const pass = (point) => isAlive() && points.push(point) === count && die()
    const { app, site } = watchedApp(folder, (point) => {
      pass(point)
      if (!isAlive()) throw new Error('The dead commit nothing.')
    })
    // An entry is heard as soon as its commit is stored, before anything acts on it.
    const onEvent = ({ seq }) => seq && pass(`entry ${seq}`)
    await live((runtime) => runtime.run(app, TASK, { id: RUN, onEvent }))
    site.close()

    const watched = watchedApp(folder)
    await expectPublished(heir, watched, points.at(-1))
    const entries = await eventsOf(heir, RUN)
    watched.site.close()
    await heir.delete(RUN)
    return { points, entries }
  }

  const { points, entries } = await dieAfter(Number.POSITIVE_INFINITY)
  const expected = [
    ...entries.map(({ seq }) => `entry ${seq}`),
    ...Object.entries(PUBLISHED).flatMap(([table, rows]) =>
      rows.flatMap(() => [`before ${table}`, `after ${table}`]),
    ),
  ]
  expect(points.toSorted()).toEqual(expected.toSorted())
  for (let count = 1; count <= points.length; count++)
    expect((await dieAfter(count)).points).toHaveLength(count)
}, 600_000)

test('`npm start` says which model it uses, and publishes each time that it is run', async () => {
  const main = fileURLToPath(new URL('../../examples/reference/main.ts', import.meta.url))
  const cwd = scratch()
  const start = async (env) => {
    const { ended } = startProcess('../../node_modules/jiti/lib/jiti-cli.mjs', [main], { cwd, env })
    return (await ended).lines
  }
  const server = await startModelServer([call('facts', { product: 'lantern' }), 'Lantern costs $49.'])
  onTestFinished(() => server.close())

  for (const lines of [await start({}), await start({})]) {
    expect(lines[0]).toMatch(/^Model: a scripted one/)
    expect(lines).toContain(`Published: "${POST}"`)
  }
  const served = await start({ PAWL_MODEL: 'tiny', PAWL_BASE_URL: server.url })
  expect(served).toEqual(expect.arrayContaining(['Model: tiny', 'Published: "Lantern costs $49."']))
})
