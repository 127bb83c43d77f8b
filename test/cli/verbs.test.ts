import { readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/runtime.ts'
import { modelServer, PLAIN_APP, project, scriptedApp, suggested } from './pawl.ts'

const effectsIn = (cwd) =>
  readFileSync(join(cwd, 'effects.log'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
const refused = (code) => ({ exit: 1, json: { error: { code } } })
const standing = (exit, status) => ({ exit, json: { status } })

test('approvals and questions wait, are resolved one by one, and the run goes on', async () => {
  const calls = [10, 20].map((amount) => ({ name: 'pay', input: { amount } }))
  const script = [call('ask_human', { question: 'Which card?' }), { calls }, 'Paid']
  const tools = 'tools: { pay: { approval: true, run: note } }'
  const { pawl, cwd } = project({ 'app.mjs': scriptedApp(script, tools, { tools: ['pay'], askHuman: true }) })

  const asked = await pawl('run', 'app.mjs', 'Pay', '--id', 'r', '--json')
  expect(asked).toMatchObject({ exit: 3, json: { status: 'waiting', pending: [{ kind: 'question' }] } })
  const question = asked.json.pending[0].id
  expect(await pawl('approve', 'r', question, '--json')).toMatchObject(refused('wrong_decision'))
  expect((await pawl('answer', 'r', question, 'The blue one')).exit).toBe(0)

  const [first] = (await pawl('resume', 'r', '--json')).json.pending
  expect(await pawl('show', 'r')).toMatchObject({
    exit: 0,
    stdout: expect.stringContaining('│   "amount": 10'),
  })
  expect((await pawl('approve', 'r', first.id, '--input', '{"amount":5}', '--by', 'finance')).exit).toBe(0)
  expect(await pawl('deny', 'r', first.id, '--json')).toMatchObject(refused('not_pending'))
  const [second] = (await pawl('resume', 'r', '--json')).json.pending
  expect((await pawl('deny', 'r', second.id, '--reason', 'Too much')).exit).toBe(0)

  expect(await pawl('resume', 'r')).toMatchObject({ exit: 0, stdout: 'Paid\n' })
  expect(effectsIn(cwd)).toEqual([{ amount: 5 }])
  const { json: events } = await pawl('events', 'r', '--json')
  expect(events.filter(({ type }) => type === 'pending.resolved')).toMatchObject([
    { answer: 'The blue one' },
    { by: 'finance' },
    { reason: 'Too much' },
  ])
})

test.each([
  [['--done', '--result', '{"receipt":7}'], 1, { receipt: 7 }],
  [['--done', '--result', 'ch_007'], 1, 'ch_007'],
  [['--not-done'], 2, 'again'],
])('a write cut short by a kill is settled with %j', async (flags, times, value) => {
  const tools = `tools: { pay: { run(input) { note(input); return process.argv.includes('run') ? process.kill(process.pid, 'SIGKILL') : 'again' } } }`
  const { pawl, cwd } = project({ 'app.mjs': scriptedApp([call('pay'), 'Paid'], tools, { tools: ['pay'] }) })
  await pawl('run', 'app.mjs', 'Pay', '--id', 'r')
  const { exit, json } = await pawl('resume', 'r', '--json')
  expect([exit, json.pending[0].kind]).toEqual([3, 'outcome_unknown'])
  expect((await pawl('settle', 'r', json.pending[0].id, ...flags)).exit).toBe(0)
  expect((await pawl('resume', 'r')).exit).toBe(0)
  expect(effectsIn(cwd)).toHaveLength(times)
  const { json: events } = await pawl('events', 'r', '--json')
  expect(events.find(({ type }) => type === 'tool.finished').outcome.value).toEqual(value)
})

/** A run whose first request is never answered, and whose second is. */
async function slowRun() {
  const server = await modelServer([[{ text: 'Hel', cut: 'hang' }, 'Hello']])
  const folder = project({ 'app.yaml': PLAIN_APP }, { PAWL_MODEL: 'm', PAWL_BASE_URL: server.url })
  const running = folder.start('run', 'app.yaml', 'Hi', '--id', 'r', '--store', 'my runs.db')
  await running.until('model m')
  await expect.poll(() => server.requests.length, { timeout: 120_000 }).toBe(1)
  return { ...folder, running, inStore: (...args) => folder.pawl(...args, '--store', 'my runs.db', '--json') }
}

test.each(['SIGINT', 'SIGTERM'])('%s stops a run, which the printed command resumes', async (signal) => {
  const { pawl, running } = await slowRun()
  running.child.kill(signal)
  const { exit, stdout, stderr } = await running.ended
  expect([exit, stdout]).toEqual([3, ''])
  expect(await pawl(...suggested(stderr))).toMatchObject({ exit: 0, stdout: 'Hello\n' })
})

test.each([
  ['stop', 'stopped', 3],
  ['cancel', 'cancelled', 1],
])('%s reaches a run in another process, as events --follow sees', async (verb, status, exit) => {
  const { inStore, start, running } = await slowRun()
  const following = start('events', 'r', '--follow', '--json', '--store', 'my runs.db')
  await following.until('run.claimed')
  expect(await inStore('resume', 'r')).toMatchObject(standing(3, 'running'))
  expect(await inStore('delete', 'r')).toMatchObject(refused('run_busy'))
  expect(await inStore(verb, 'r')).toMatchObject(standing(0, status))
  expect((await running.ended).exit).toBe(exit)
  const lines = (await following.ended).stdout.trim().split('\n')
  expect(lines.map((line) => JSON.parse(line))).toEqual((await inStore('events', 'r')).json)
})

test('a run can be stopped and cancelled when its app file is gone', async () => {
  const { pawl, cwd } = project({ 'app.mjs': scriptedApp(['Hello']) })
  expect(await pawl('run', 'app.mjs', 'Hi', '--id', 'r', '--detach', '--json')).toMatchObject(
    standing(0, 'queued'),
  )
  rmSync(join(cwd, 'app.mjs'))
  expect(await pawl('stop', 'r', '--json')).toMatchObject(standing(0, 'stopped'))
  expect(await pawl('cancel', 'r', '--json')).toMatchObject(standing(0, 'cancelled'))
})

test('a spent limit is raised on resume, and a follow-up is sent once', async () => {
  const tools = `tools: { look: { effect: 'read', run: () => 1 } }`
  const { pawl } = project({
    'app.mjs': scriptedApp([call('look'), 'One', 'Two'], tools, { tools: ['look'] }),
  })
  expect(await pawl('run', 'app.mjs', 'Hi', '--id', 'r', '--limit', 'steps=1', '--json')).toMatchObject(
    refused('limit_exceeded'),
  )
  expect((await pawl('resume', 'r', '--limit', 'steps=5', '--limit', 'tokens=5000')).stdout).toBe('One\n')
  for (const _ of [1, 2]) {
    const { json } = await pawl('send', 'r', 'More', '--id', 'turn-2', '--json')
    expect(json).toMatchObject({ output: 'Two', usage: { modelCalls: 3 } })
  }
})

test('only --model moves a stored run to another model, and only through migrate', async () => {
  const server = await modelServer(() => 'Hello')
  const { pawl } = project({ 'app.yaml': PLAIN_APP }, { PAWL_MODEL: 'usual' })
  for (const id of ['a', 'b']) {
    await pawl('run', 'app.yaml', 'Hi', '--id', id, '--model', 'first', '--base-url', server.url, '--detach')
  }
  expect((await pawl('resume', 'a')).exit).toBe(0)
  expect(await pawl('resume', 'b', '--model', 'second', '--json')).toMatchObject(standing(3, 'blocked'))
  expect((await pawl('migrate', 'b', '--model', 'second')).exit).toBe(0)
  expect((await pawl('resume', 'b')).stderr).toContain('model second')
  expect(server.requests.map(({ body }) => body.model)).toEqual(['first', 'second'])
})

test('a run is rewound, forked, exported, imported, listed and deleted', async () => {
  const { pawl } = project({ 'app.mjs': scriptedApp(['Hello']) })
  await pawl('run', 'app.mjs', 'Hi', '--id', 'r')
  expect((await pawl('fork', 'r', '--at', '3', '--id', 'branch')).exit).toBe(0)
  expect(await pawl('rewind', 'r', '--to', '3', '--json')).toMatchObject(standing(0, 'stopped'))
  expect((await pawl('export', 'r', 'out')).exit).toBe(0)
  expect(await pawl('import', 'out', '--json')).toMatchObject(refused('run_exists'))
  expect(suggested((await pawl('import', 'out', '--id', 'copy')).stdout)).toEqual([
    'resume',
    'copy',
    '--app',
    'APP',
  ])
  expect(await pawl('resume', 'copy', '--json')).toMatchObject({
    exit: 3,
    json: { error: { code: 'app_missing' } },
  })
  expect((await pawl('resume', 'copy', '--app', 'app.mjs')).stdout).toBe('Hello\n')
  expect((await pawl('delete', 'r')).exit).toBe(0)
  expect((await pawl('list', '--json')).json.map(({ id }) => id)).toEqual(['copy', 'branch'])
  expect((await pawl('list', '--status', 'completed')).stdout).toMatch(
    /^RUN .*\ncopy +completed +shop .* Hi\n$/,
  )
})

test('show draws the tree, with progress, candidates, verdicts and the lag of the projection', async () => {
  const lead = [
    call('update_task_progress', { expected_revision: 0, phase: 'research', work_items: [{ title: 'Ask' }] }),
    call('delegate_task', {
      tasks: ['Find it', 'Price it'].map((objective) => ({ role: 'aide', objective })),
    }),
    { calls: ['t1', 't2'].map((task) => ({ name: 'review_task', input: { task, decision: 'accept' } })) },
    'TODO',
    'Done',
  ]
  const { pawl } = project({
    'app.mjs': `import { scriptedModel } from 'pawl-agent/testing'
      export default {
        id: 'shop', version: '1',
        roles: {
          lead: { instructions: '', delegates: ['aide'], progress: true, model: scriptedModel(${JSON.stringify(lead)}) },
          aide: { instructions: '', model: scriptedModel(['Found']) },
        },
        checks: [{ id: 'finished', fn: ({ content }) => content !== 'TODO' || 'It is a stub.' }],
        services: { projector: { cursor: () => 0, project() { throw new Error('disk full') } } },
      }`,
  })
  await pawl('run', 'app.mjs', 'Quote a chair', '--id', 'r')
  const [head, tree, output] = (await pawl('show', 'r')).stdout.replace(/ +$/gm, '').split('\n\n')
  expect(head).toMatch(/^r completed .*projection lags by \d+ events .*disk full/s)
  expect(`\n${tree}`).toBe(`
root lead done
│  task Quote a chair
│  progress 1 research (0 of 1 done)
│  c1 discarded
│    ✓ citations
│    ✗ finished It is a stub.
│  c2 adopted forked from c1
│    ✓ citations, finished
├─ t1 aide done
│     task Find it
│     t1-c1 passed
│       ✓ citations
│     review accept
└─ t2 aide done
      task Price it
      t2-c1 passed
        ✓ citations
      review accept`)
  expect(output).toBe('Output\n│ Done\n')
})

test('serve prints its address first, guards its API, and ends on a signal', async () => {
  const serving = project({ 'app.mjs': scriptedApp(['Hello']) }).start('serve', 'app.mjs', '--port', '0')
  await serving.until('token=')
  const url = new URL(serving.heard.stdout.split('\n')[0])
  const list = (token) => fetch(new URL('/api/runs', url), { headers: { authorization: `Bearer ${token}` } })
  expect((await list(url.searchParams.get('token'))).status).toBe(200)
  expect((await list('wrong')).status).toBe(401)
  serving.child.kill('SIGTERM')
  expect((await serving.ended).exit).toBe(0)
})

test('worker refuses a store that is not shared', async () => {
  const { exit, json } = await project({ 'app.mjs': scriptedApp([]) }).pawl('worker', 'app.mjs', '--json')
  expect([exit, json.error.hint]).toEqual([2, expect.stringMatching(/postgres/i)])
})
