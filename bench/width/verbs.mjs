// What can be done in a scene, on each surface that has it. `it` is what the scene has built.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import Sqlite from 'better-sqlite3'
import pg from 'pg'
import { appOf, plan, times } from './app.mjs'
import { idle } from './surfaces.mjs'

export const APP = 'app.mjs'
const wait = true

const completed = async (result) => assert.equal((await result).status, 'completed')

async function drained(events) {
  let count = 0
  for await (const _ of events) count++
  assert(count > 0)
}

/** A verb that takes a run's id and nothing else. */
const onRun = (name, run = 'id') => ({
  library: (call, it) => call(name, it[run]),
  command: (call, it) => call(name, it[run]),
  endpoint: (call, it) => call(name, { id: it[run] }),
})

/** Over HTTP a decision also takes its run to the end. */
const decision = (name, kind, { given, flags = [], body }) => ({
  library: (call, it) => call(name, it[kind].id, it[kind].pending, given),
  command: (call, it) => call(name, it[kind].id, it[kind].pending, ...flags),
  endpoint: (call, it) => call(name, { ...it[kind], ...body, wait }),
})

const listing = (filter, flags) => ({
  library: (call) => call('list', filter),
  ...(flags && { command: (call) => call('list', ...flags) }),
  endpoint: (call) => call('list', filter),
})

const harness = (name, { revision } = {}) => ({
  library: (call, it) => call(`harness.${name}`, it.app, revision && it.revision),
  command: (call, it) => call(`harness ${name}`, APP, ...(revision ? [it.revision] : [])),
  endpoint: (call, it) =>
    call(`harness${name[0].toUpperCase()}${name.slice(1)}`, {
      app: 'wide',
      revision: revision && it.revision,
    }),
})

const activity = (name) => ({ endpoint: (call) => call(name, { app: 'wide' }) })

async function projected(call, projector, { id }) {
  const runtime = await call('open', { applications: [appOf({ services: { projector } })] })
  assert.equal((await runtime.reconcile(id)).projection.lag, 0)
  await runtime.close()
}

const newSchema = () => `${process.env.POSTGRES}?schema=s${randomUUID().slice(0, 8)}`

/** It stays until the scene ends. For some seconds after files are deleted, ext4 makes each new one dearer. */
const newFolder = () => `export-${randomUUID()}`

export const verbs = {
  run: {
    library: (call, { app, task }) => completed(call('run', app, task)),
    command: (call) => call('run', APP, '@task.txt'),
    endpoint: (call, { task }) => completed(call('start', { task, wait })),
  },
  stream: {
    library: (call, { app, task }) => drained(call('start', app, task)),
    endpoint: async (call, { task }) => call('events', { id: (await call('start', { task })).id }),
  },
  send: {
    library: (call, { id }) => completed(call('send', id, plan())),
    command: (call, { id }) => call('send', id, plan()),
    endpoint: (call, { id }) => completed(call('send', { id, task: plan(), wait })),
  },
  resume: {
    library: (call, { stopped }) => completed(call('resume', stopped)),
    command: (call, { stopped }) => call('resume', stopped),
    endpoint: (call, { stopped }) => completed(call('resume', { id: stopped, wait })),
  },
  stop: onRun('stop', 'stopped'),
  cancel: onRun('cancel', 'stopped'),

  approve: decision('approve', 'approval', {}),
  deny: decision('deny', 'approval', {}),
  answer: decision('answer', 'question', { given: 'Yes', flags: ['Yes'], body: { answer: 'Yes' } }),
  settle: decision('settle', 'unknown', { given: { done: true }, flags: ['--done'], body: { done: true } }),

  'every turn': {
    async library(call, { app, task, size }) {
      const { id } = await call('run', app, task)
      for (let turn = 1; turn < size; turn++) await completed(call('send', id, task))
    },
    async endpoint(call, { task, size }) {
      const { id } = await call('start', { task, wait })
      for (let turn = 1; turn < size; turn++) await completed(call('send', { id, task, wait }))
    },
  },
  'every approval': {
    async library(call, { app, task }) {
      let run = await call('run', app, task)
      while (run.status === 'waiting') {
        await call('approve', run.id, run.pending[0].id)
        run = await call('resume', run.id)
      }
      await completed(run)
    },
    async endpoint(call, { task }) {
      let run = await call('start', { task, wait })
      while (run.status === 'waiting')
        run = await call('approve', { id: run.id, pending: run.pending[0].id, wait })
      await completed(run)
    },
  },

  show: onRun('show'),
  events: {
    library: (call, { id }) => drained(call('events', id)),
    command: (call, { id }) => call('events', id),
    endpoint: (call, { id }) => call('events', { id }),
  },
  follow: { command: (call, { id }) => call('events', id, '--follow', '--json') },
  timeline: { endpoint: (call, { id }) => call('timeline', { id, trace: 'root' }) },
  step: { endpoint: (call, { id, reply }) => call('step', { id, seq: reply }) },
  effects: { endpoint: (call, { id }) => call('effects', { id }) },
  body: { endpoint: (call, { id }) => call('body', { id, handle: 'c1' }) },
  list: listing({}, []),
  'list all': { command: (call) => call('list', '--json') },
  'list blocked': listing({ status: 'blocked' }, ['--status', 'blocked']),
  search: listing({ search: 'absent from all' }),
  inbox: { endpoint: async (call, { waiting }) => assert.equal((await call('inbox')).length, waiting) },
  apps: { endpoint: (call) => call('apps') },

  rewind: {
    library: (call, { id, reply }) => call('rewind', id, { to: reply }),
    command: (call, { id, reply }) => call('rewind', id, '--to', reply),
    endpoint: (call, { id, reply }) => call('rewind', { id, to: reply }),
  },
  fork: {
    library: (call, { id, reply }) => call('fork', id, { at: reply }),
    command: (call, { id, reply }) => call('fork', id, '--at', reply),
    endpoint: (call, { id, reply }) => call('fork', { id, at: reply }),
  },
  migrate: {
    library: (call, { stopped, app }) =>
      call('migrate', stopped, { model: { ...app.model, modelId: 'next' } }),
    command: (call, { stopped }) => call('migrate', stopped, '--model', 'anthropic/next'),
  },
  export: {
    library: (call, { id }) => call('export', id, newFolder()),
    command: (call, { id }) => call('export', id, newFolder()),
  },
  import: {
    onEmptyStore: true,
    library: (call) => call('import', 'export'),
    command: (call) => call('import', 'export'),
  },
  delete: { ...onRun('delete'), endpoint: undefined },

  reconcile: { library: (call, { id }) => call('reconcile', id) },
  'project to SQLite': {
    library: (call, it) => projected(call, call('sqliteProjector', new Sqlite(':memory:'), Boolean), it),
  },
  'project to PostgreSQL': {
    async library(call, it) {
      const pool = new pg.Pool({ connectionString: process.env.POSTGRES })
      await projected(call, call('postgresProjector', pool, Boolean, { name: randomUUID() }), it)
      await pool.end()
    },
  },

  init: { command: (call) => call('init', '.pawl/starter') },
  doctor: { command: (call) => call('doctor') },
  open: {
    library: async (call, { options }) => (await call('open', { applications: [appOf(options)] })).close(),
  },
  close: { library: (call) => call('close') },
  load: { library: (call) => call('loadApplication', 'app.yaml') },
  hash: { library: (call, { value }) => call('hashOf', value) },
  serve: { command: (call) => call('serve', APP, '--port', 0, idle) },
  worker: {
    async prepare(call, { app, task, size }) {
      const store = newSchema()
      const runtime = await call('open', { store })
      await Promise.all(times(size, () => runtime.run(app, task, { detach: true })))
      return { store, runtime }
    },
    command: (call, { store, runtime, size }) =>
      call('worker', APP, '--store', store, async () => {
        const left = async (status) => (await runtime.list({ status, limit: 1 })).length
        while ((await left('queued')) || (await left('running'))) await sleep(50)
        assert.equal((await runtime.list({ status: 'completed', limit: size })).length, size)
        await runtime.close()
      }),
  },

  readTasks: { library: (call) => call('readTasks', 'tasks.jsonl') },
  eval: {
    library: async (call, { app, tasks }) => assert.equal((await call('eval', app, tasks)).errors, 0),
    command: (call) => call('eval', APP, '--tasks', 'tasks.jsonl'),
  },
  improve: {
    library: async (call, { app, tasks, edits }) => assert(await call('improve', app, tasks, { edits })),
    command: (call) => call('improve', APP, '--tasks', 'tasks.jsonl', '--edits', 'edits.json'),
  },
  'harness status': harness('status'),
  'harness diff': harness('diff', { revision: true }),
  'harness apply': harness('apply', { revision: true }),
  'harness rollback': harness('rollback'),
  'harness export': { ...harness('export'), endpoint: undefined },
  'harness import': {
    onEmptyStore: true,
    library: (call, { app }) => call('harness.import', app, JSON.parse(readFileSync('bundle.json', 'utf8'))),
    command: (call) => call('harness import', APP, 'bundle.json'),
  },
  evals: { ...activity('evals'), library: (call, { app }) => call('harness.activity', app) },
  races: activity('races'),
  cycles: { endpoint: async (call) => assert((await call('cycles', { app: 'wide' })).length > 0) },
}
