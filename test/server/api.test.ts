import { Ajv2020 } from 'ajv/dist/2020.js'
import { tool } from 'pawl-agent'
import { describe, expect, test } from 'vitest'
import { call, openRuntime } from '../support/runtime.ts'
import { REFUND, shop, simpleApp } from './apps.ts'
import { eventually, gate, openServer } from './server.ts'
import { CURE, EDITS, TICKETS, triage } from './triage.ts'

const refusal = (status, code, message = '') => ({
  status,
  body: { error: { code, message: expect.stringContaining(message) } },
})

/** An app whose model answers only once `open` is called. */
function held() {
  const { open, opened } = gate()
  return { open, app: simpleApp(() => opened.then(() => 'Done.')) }
}

describe('starting', () => {
  test('a start is queued, and then runs', async () => {
    const { post, until } = await openServer({ applications: [simpleApp(['Hello.'])] })
    const { id, status } = await post('runs', { task: 'Greet' })
    expect(status).toBe('queued')
    expect((await until(id, 'completed')).output).toBe('Hello.')
  })

  test('many starts with one id make one run', async () => {
    const app = simpleApp(['Hello.'])
    const { post, get, call } = await openServer({ applications: [app] })
    const start = () => post('runs?wait=true', { id: 'one', task: 'Greet' })
    for (const result of await Promise.all([start(), start(), start()])) expect(result.output).toBe('Hello.')
    expect(await get('runs')).toHaveLength(1)
    expect(app.model.requests).toHaveLength(1)
    expect(await call('POST', 'runs', { id: 'one', task: 'Other' })).toMatchObject(
      refusal(409, 'task_mismatch'),
    )
  })

  test('a repeated start answers at once', async () => {
    const { app, open } = held()
    const { post, until } = await openServer({ applications: [app] })
    await post('runs', { id: 'one', task: 'Work' })
    await until('one', 'running')
    expect((await post('runs', { id: 'one', task: 'Work' })).status).toBe('running')
    open()
    await until('one', 'completed')
  })

  test('a list tells what a running run has spent so far', async () => {
    const { open, opened } = gate()
    const tools = { look: tool({ effect: 'read', run: () => opened }) }
    const { post, get } = await openServer({ applications: [simpleApp([call('look'), 'Done.'], { tools })] })
    await post('runs', { task: 'Work' })
    await eventually(async () =>
      expect(await get('runs')).toMatchObject([{ status: 'running', usage: { modelCalls: 1 } }]),
    )
    open()
    await eventually(async () =>
      expect(await get('runs')).toMatchObject([{ status: 'completed', usage: { modelCalls: 2 } }]),
    )
  })

  test('runs past the concurrency stay queued until there is room', async () => {
    const { app, open } = held()
    const { post, get, until } = await openServer({ applications: [app], concurrency: 1 })
    for (const id of ['first', 'second']) await post('runs', { id, task: 'Work' })
    await until('first', 'running')
    expect((await get('runs/second')).status).toBe('queued')
    open()
    await until('second', 'completed')
  })

  test.each([
    [{}, 'body.task'],
    [{ task: ' ' }, 'empty'],
    [{ task: 'Go', tsak: 1 }, 'tsak'],
    [{ task: 'Go', id: '../up' }, 'An id is'],
    [{ task: 'Go', limits: { steps: 0 } }, 'body.limits.steps'],
  ])('%j is refused by its cause, and nothing is stored', async (body, cause) => {
    const { call, get } = await openServer({ applications: [simpleApp([])] })
    expect(await call('POST', 'runs', body)).toMatchObject(refusal(400, 'invalid_argument', cause))
    expect(await get('runs')).toEqual([])
  })
})

test('a list is paged and filtered', async () => {
  const { post, get, call } = await openServer({ applications: [simpleApp(['Hi.']), shop().app] })
  for (const id of ['a', 'b', 'c']) await post('runs?wait=true', { id, app: 'simple', task: `100% ${id}` })
  await post('runs?wait=true', { id: 'd', app: 'shop', task: 'Refund' })
  const ids = async (query) => (await get(`runs?${query}`)).map(({ id }) => id).join('')

  expect(await ids('limit=3')).toBe('dcb')
  expect(await ids('limit=3&before=b')).toBe('a')
  expect(await ids('status=waiting')).toBe('d')
  expect(await ids('app=simple')).toBe('cba')
  expect(await ids('search=%25+B')).toBe('b')
  expect(await call('GET', 'runs?status=done')).toMatchObject(
    refusal(400, 'invalid_argument', 'query.status'),
  )
  expect(await call('GET', 'runs/e')).toMatchObject(refusal(404, 'run_not_found'))
  expect(await call('POST', 'runs', { task: 'Go' })).toMatchObject(
    refusal(400, 'invalid_argument', 'simple, shop'),
  )
})

describe('deciding', () => {
  async function waiting(app) {
    const server = await openServer({ applications: [app] })
    const { pending } = await server.post('runs?wait=true', { id: 'one', task: 'Go' })
    const decide = (verb, body) =>
      server.call('POST', `runs/one/pending/${pending[0].id}/${verb}?wait=true`, body)
    return { ...server, decide }
  }

  test('of two approvals at once one wins, and the run goes on with its edit', async () => {
    const { app, paid } = shop()
    const { decide, get } = await waiting(app)
    expect(await get('inbox')).toMatchObject([
      { run: 'one', kind: 'approval', name: 'refund', input: REFUND },
    ])
    expect(await decide('approve', { input: { order: 1 } })).toMatchObject(refusal(400, 'invalid_argument'))

    const input = { ...REFUND, cents: 100 }
    const replies = await Promise.all([decide('approve', { input }), decide('approve', { input })])
    expect(replies.map(({ body }) => body.status ?? body.error.code).sort()).toEqual([
      'completed',
      'not_pending',
    ])
    expect(paid).toEqual([input])
    expect(await get('inbox')).toEqual([])
  })

  test('a denial pays nothing, and tells the agent why', async () => {
    const { app, paid } = shop()
    const { decide } = await waiting(app)
    expect(await decide('answer', { answer: 'Yes' })).toMatchObject(refusal(409, 'wrong_decision'))
    expect((await decide('deny', { reason: 'Too late' })).body.status).toBe('completed')
    expect(paid).toEqual([])
    expect(JSON.stringify(app.model.requests.at(-1).prompt)).toContain('Too late')
  })

  test('an answer reaches the agent', async () => {
    const app = simpleApp([call('ask_human', { question: 'Which?' }), 'Done.'])
    const { decide } = await waiting(app)
    expect((await decide('answer', { answer: 'The blue one' })).body.status).toBe('completed')
    expect(JSON.stringify(app.model.requests.at(-1).prompt)).toContain('The blue one')
  })

  test.each([
    [true, 1],
    [false, 2],
  ])('an unknown outcome settled with done: %s is sent %i times in all', async (done, times) => {
    const { app, paid } = shop({ loseReply: true })
    const { decide } = await waiting(app)
    expect(await decide('settle', {})).toMatchObject(refusal(400, 'invalid_argument', 'body.done'))
    expect((await decide('settle', { done })).body.status).toBe('completed')
    expect(paid).toHaveLength(times)
  })

  test('a rewind or a fork stops at an effect', async () => {
    const { decide, call } = await waiting(shop().app)
    await decide('approve')
    const barrier = refusal(409, 'rewind_barrier', 'refund')
    expect(await call('POST', 'runs/one/rewind', { to: 2 })).toMatchObject(barrier)
    expect(await call('POST', 'runs/one/fork', { at: 2 })).toMatchObject(barrier)
  })
})

describe('steering', () => {
  test('stop, resume and cancel', async () => {
    const { app, open } = held()
    const { post, until, call } = await openServer({ applications: [app] })
    for (const id of ['one', 'two']) await post('runs', { id, task: 'Work' }).then(() => until(id, 'running'))
    expect((await post('runs/one/stop')).status).toBe('stopped')
    expect((await post('runs/two/cancel')).status).toBe('cancelled')
    open()
    expect((await post('runs/one/resume?wait=true')).status).toBe('completed')
    expect(await call('POST', 'runs/two/send', { task: 'More' })).toMatchObject(refusal(409, 'run_cancelled'))
  })

  test('send adds a turn once, and rewind and fork go back from it', async () => {
    const { post, get } = await openServer({ applications: [simpleApp(['First.', 'Second.'])] })
    await post('runs?wait=true', { id: 'one', task: 'Begin' })
    const { length } = await get('runs/one/timeline')
    const send = () => post('runs/one/send?wait=true', { task: 'Go on', turn: 'next' })
    expect([(await send()).output, (await send()).output]).toEqual(['Second.', 'Second.'])

    expect(await post('runs/one/fork', { at: length, as: 'copy' })).toMatchObject({
      id: 'copy',
      output: 'First.',
    })
    expect((await post('runs/one/rewind', { to: length })).status).toBe('stopped')
    expect((await post('runs/one/resume?wait=true')).output).toBe('First.')
  })

  test('a fork waits for a person, wherever it was cut', async () => {
    const { post, get } = await openServer({ applications: [simpleApp(['First.'])] })
    await post('runs?wait=true', { id: 'one', task: 'Begin' })
    const { length } = await get('runs/one/timeline')
    for (let at = 1; at < length; at++) expect((await post('runs/one/fork', { at })).status).toBe('stopped')
  })
})

test('a certified revision reaches new runs, until it is rolled back', async () => {
  const { app, baseUrl, requests } = await triage()
  const { store, get, post, call } = await openServer({ applications: [app], baseUrl })
  const { revision, report } = await (await openRuntime({ store })).improve(app, TICKETS, {
    edits: EDITS,
    baseUrl,
  })
  const isTold = () =>
    post('runs?wait=true', { task: 'Ticket' }).then(() => requests.at(-1).system.includes(CURE))

  const [race] = await get('apps/triage/races')
  expect(race).toMatchObject({ threshold: 60, result: { winner: revision } })
  expect(race.runners.map(({ path }) => path.at(-1).wealth)).toEqual(report.standings.map((it) => it.wealth))
  const loser = race.runners.find((runner) => runner.revision !== revision).revision
  expect((await call('POST', 'apps/triage/harness/apply', { revision: loser })).status).toBe(409)

  expect((await get('apps/triage/harness')).available).toMatchObject([{ id: revision }])
  expect((await post('apps/triage/harness/apply', { revision })).revision).toBe(revision)
  expect(await isTold()).toBe(true)
  expect((await post('apps/triage/harness/rollback')).revision).toBe(null)
  expect(await isTold()).toBe(false)
  expect(await call('POST', 'apps/triage/harness/rollback')).toMatchObject(refusal(409, 'nothing_applied'))
})

test('the OpenAPI document describes real requests and replies', async () => {
  const { get, call } = await openServer({ applications: [shop().app] })
  const document = await get('openapi.json')
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, 'api')
  const fits = (pointer, value) => {
    const escaped = [...pointer, 'content', 'application/json', 'schema'].map((it) =>
      it.replaceAll('/', '~1'),
    )
    return ajv.validate({ $ref: `api#/paths/${encodeURI(escaped.join('/'))}` }, value)
  }

  const start = { id: 'one', task: { objective: 'Refund', inputs: { order: ['A-1'] } } }
  expect(fits(['/api/runs', 'post', 'requestBody'], start)).toBe(true)
  expect(fits(['/api/runs', 'post', 'requestBody'], { id: 'one' })).toBe(false)
  const started = await call('POST', 'runs?wait=true', start)
  expect(fits(['/api/runs', 'post', 'responses', '200'], started.body)).toBe(true)
  expect(fits(['/api/runs', 'post', 'responses', '200'], { id: 'one' })).toBe(false)

  const values = { id: 'one', app: 'shop', seq: '1', handle: 'c1', revision: 'rev-0' }
  for (const path of Object.keys(document.paths).filter(
    (it) => document.paths[it].get && !/events$/.test(it),
  )) {
    const { status, body } = await call(
      'GET',
      path.slice(5).replace(/{(\w+)}/g, (_, name) => values[name]),
    )
    expect([path, status]).toEqual([path, /handle|revision/.test(path) ? 404 : 200])
    expect([path, fits([path, 'get', 'responses', status === 200 ? '200' : 'default'], body)]).toEqual([
      path,
      true,
    ])
  }
})

test('a body with a wrong key is told the right ones', async () => {
  const { post } = await openServer({ applications: [simpleApp(['Hi.'])] })
  expect(JSON.stringify(await post('runs', { prompt: 'Hi' }))).toMatch(
    /task: It is required.*prompt: Unknown key. Valid choices: .*task/,
  )
})
