import { tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { releaseNotes, shop, simpleApp } from './apps.ts'
import { eventually, gate, openServer } from './server.ts'
import { triage } from './triage.ts'

async function finished(app, options = {}) {
  const server = await openServer({ applications: [app], ...options })
  const result = await server.post('runs?wait=true', { id: 'one', task: 'Go' })
  const steps = async (query = '') => (await server.get(`runs/one/timeline?limit=500${query}`)).steps
  return { ...server, result, steps }
}

/** Each request that the inspector rebuilds, beside each that the model was really sent. */
async function expectExactRequests(app, { steps, get }) {
  const text = ({ prompt, tools = [] }) => JSON.stringify([prompt, tools])
  const replies = (await steps()).filter(({ type }) => /replied|compacted/.test(type))
  const rebuilt = await Promise.all(replies.map(({ seq }) => get(`runs/one/steps/${seq}`)))
  expect(rebuilt.map(({ request }) => text(request)).sort()).toEqual(app.model.requests.map(text).sort())
}

test('the request behind each step is the one that was sent, for children, judges and after a rewind', async () => {
  const app = releaseNotes({ adopt: undefined })
  const server = await finished(app)
  const repair = (await server.steps()).find(({ type }) => type === 'repair.requested')
  await server.post('runs/one/rewind', { to: repair.seq })
  expect((await server.post('runs/one/resume?wait=true')).status).toBe('completed')
  await expectExactRequests(app, server)
})

test('a request is as it was sent, though another trace changed the tools before its reply', async () => {
  const [asked, clipped] = [gate(), gate()]
  const reviews = ['t1', 't2'].map((task) => ({ name: 'review_task', input: { task, decision: 'accept' } }))
  const boss = [
    call('delegate_task', { tasks: [{ objective: 'Slow' }, { objective: 'Large' }] }),
    { calls: reviews },
    'Done.',
  ]
  const model = scriptedModel(async ({ system, step, prompt }) => {
    if (system === 'Lead.') return boss[step]
    if (JSON.stringify(prompt).includes('Slow'))
      return Promise.resolve(asked.open())
        .then(() => clipped.opened)
        .then(() => 'Late.')
    if (step === 0) return asked.opened.then(() => call('dump'))
    clipped.open()
    return 'Read.'
  })
  const roles = {
    boss: { instructions: 'Lead.', delegates: ['aide'] },
    aide: { instructions: 'Aid.', tools: ['dump'] },
  }
  const app = simpleApp([], {
    model,
    roles,
    tools: { dump: tool({ effect: 'read', run: () => 'x'.repeat(50_000) }) },
  })
  const server = await finished(app)
  await expectExactRequests(app, server)
  const { artifacts } = await server.get('runs/one')
  expect((await server.get(`runs/one/bodies/${artifacts[0].handle}`)).content).toHaveLength(50_000)
})

test('requests stay exact as history is compacted', async () => {
  let looks = 0
  const script = ({ tools }) => (tools.length === 0 ? 'A summary.' : looks++ < 12 ? call('look') : 'Done.')
  const tools = { look: tool({ effect: 'read', run: () => 'word '.repeat(300) }) }
  const app = simpleApp(script, { tools, context: { window: 3000 } })
  const server = await finished(app)
  expect((await server.steps()).map(({ type }) => type)).toContain('context.compacted')
  await expectExactRequests(app, server)
})

test('the pages of a timeline join up, and mark what a later rewind undid', async () => {
  const { get, post, steps } = await finished(releaseNotes({ adopt: undefined }))
  const { length } = await get('runs/one/timeline')
  const to = (await steps()).find(({ type }) => type === 'task.delegated').seq
  await post('runs/one/rewind', { to })

  const paged = []
  for (let page = { older: true }; page.older; paged.unshift(...page.steps)) {
    page = await get(`runs/one/timeline?limit=7${paged.length ? `&before=${paged[0].seq}` : ''}`)
  }
  expect(paged.map(({ seq, undone = false }) => [seq, undone])).toEqual(
    Array.from({ length: length + 1 }, (_, index) => [index + 1, index >= to && index < length]),
  )
  const titles = (await steps('&trace=t2')).map(({ title }) => title)
  expect(titles.slice(0, 3)).toEqual(['Calls commits', 'commits returned', 'Answers'])
})

test('an effect is a barrier from its start until it is settled as not done', async () => {
  const { get, post, result, steps } = await finished(shop({ loseReply: true }).app, {
    env: { USER: 'operator' },
  })
  const [unknown] = await get('runs/one/effects')
  expect(unknown).toMatchObject({
    name: 'refund',
    kind: 'write',
    state: 'unknown',
    attempts: 1,
    barrier: unknown.seq,
  })

  await post(`runs/one/pending/${result.pending[0].id}/settle?wait=true`, { done: false })
  const [done] = await get('runs/one/effects')
  expect(done).toMatchObject({ state: 'done', attempts: 2, decisions: ['settled as not done by operator'] })
  expect((await steps()).filter((step) => step.barrier).map(({ seq }) => seq)).toEqual([done.barrier])
  expect((await post('runs/one/rewind', { to: done.barrier - 1 })).error.code).toBe('rewind_barrier')
  expect((await post('runs/one/rewind', { to: done.barrier })).status).toBe('stopped')
})

test('a denied call is no barrier', async () => {
  const { get, post, result } = await finished(shop().app)
  await post(`runs/one/pending/${result.pending[0].id}/deny?wait=true`)
  const [denied] = await get('runs/one/effects')
  expect([denied.state, denied.attempts, denied.barrier]).toEqual(['not performed', 0, undefined])
})

test('the inbox keeps an unknown outcome of a cancelled run, and drops its approvals', async () => {
  const { post, get } = await openServer({ applications: [shop().app, shop({ loseReply: true }).app] })
  for (const app of ['shop', 'payouts']) await post('runs?wait=true', { id: app, app, task: 'Go' })
  expect((await get('inbox')).map(({ kind }) => kind)).toEqual(['approval', 'outcome_unknown'])
  for (const id of ['shop', 'payouts']) await post(`runs/${id}/cancel`)
  expect(await get('inbox')).toMatchObject([{ run: 'payouts', kind: 'outcome_unknown' }])
})

test('the inbox finds an item behind any number of newer runs, and one that a rewind brings back', async () => {
  const { app } = shop()
  const { post, get, store } = await openServer({ applications: [app] })
  const runtime = await openRuntime({ store })
  const oldest = await runtime.run(app, 'Go', { id: 'oldest' })
  await Promise.all(Array.from({ length: 210 }, () => runtime.run(app, 'Go')))
  const inbox = await get('inbox')
  expect([inbox.length, inbox[0].run]).toEqual([211, 'oldest'])

  const [{ seq }] = await eventsOf(runtime, 'oldest', 'pending.opened')
  expect((await post(`runs/oldest/pending/${oldest.pending[0].id}/deny?wait=true`)).status).toBe('completed')
  expect(await get('inbox')).toHaveLength(210)
  await runtime.rewind('oldest', { to: seq })
  expect((await get('inbox'))[0]).toMatchObject({ run: 'oldest', kind: 'approval' })
})

test("a cycle's records come together, with each edit beside its controls", async () => {
  const { app, baseUrl } = await triage()
  const { post, get } = await openServer({ applications: [app], baseUrl })
  expect((await post('runs?wait=true', { id: 'one', task: 'Which plan is C-42 on?' })).output).toBe('Gold.')
  await eventually(async () =>
    expect(await get('apps/triage/cycles')).toMatchObject([{ run: 'one', outcome: 'admitted' }]),
  )
  const [{ trials }] = await get('apps/triage/cycles')
  expect(trials[0]).toMatchObject({
    content: expect.stringContaining('plain number'),
    treatment: { completion: true },
    controls: [{ completion: false }, { completion: false }],
    gate: { admitted: true },
  })
})
