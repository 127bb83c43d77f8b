// A scene grows one thing. `build` fills the current folder at one size, and gives what its verbs need.
import { mkdirSync, writeFileSync } from 'node:fs'
import { stringify } from 'yaml'
import { branching, declaredTool, plan, times } from './app.mjs'
import { idle } from './surfaces.mjs'
import { prose, records } from './text.mjs'

const READING = ['show', 'events', 'timeline', 'step', 'effects', 'body']
const COPYING = ['rewind', 'fork', 'export', 'import', 'delete']
const WHOLE = ['run', 'send', ...READING, ...COPYING]

/** What the verbs need of a run that has ended. `reply` is its model's last. */
async function about(call, id) {
  let reply
  for await (const { type, seq } of call('events', id)) if (type === 'model.replied') reply = seq
  await call('export', id, 'export')
  return { id, reply }
}

async function finished(call, app, task) {
  return { task, ...(await about(call, (await call('run', app, task)).id)) }
}

async function waiting(call, app, task) {
  const { id, pending } = await call('run', app, task)
  return { id, pending: pending[0].id }
}

const oneRun = (usual, taskOf, verbs = WHOLE) => ({
  usual,
  verbs,
  // The timed run gets a text of its own, as the store keeps a large one only once.
  build: async (call, app, size) => ({ ...(await finished(call, app, taskOf(size))), task: taskOf(size) }),
})

/** A stream through a provider's own package, from the server in provider.ts. */
const streamed = (model, kind) => ({
  usual: 2000,
  model,
  verbs: ['run', 'stream'],
  build: (_, __, size) => ({ task: `${kind} ${size}` }),
})

/** Tasks that the model gets right only once an edit has told it `rule`. */
function lesson(rule, size) {
  const tasks = times(size, () => ({ input: plan(['recite', 1, rule]), expected: 'right' }))
  const edits = [{ component: 'system-prompt', operation: 'set-persona-suffix', content: rule }]
  writeFileSync('tasks.jsonl', tasks.map((task) => JSON.stringify(task)).join('\n'))
  writeFileSync('edits.json', JSON.stringify(edits))
  return { tasks, edits }
}

export const scenes = {
  steps: {
    usual: 200,
    verbs: [
      ...WHOLE,
      'stream',
      'follow',
      'resume',
      'stop',
      'cancel',
      'migrate',
      'approve',
      'deny',
      'answer',
      'settle',
    ],
    async build(call, app, size) {
      const taskOf = (...last) => plan(['look', size], ...last)
      const it = await finished(call, app, taskOf())
      return {
        ...it,
        stopped: (await call('fork', it.id, { at: it.reply })).id,
        approval: await waiting(call, app, taskOf(['pay', 1])),
        question: await waiting(call, app, taskOf(['ask', 1])),
        unknown: await waiting(call, app, taskOf(['lose', 1])),
      }
    },
  },
  'steps, compacted': {
    ...oneRun(200, (size) => plan(['look', size]), ['run', 'show', 'step']),
    options: () => ({ context: { window: 16_000 } }),
  },
  writes: oneRun(100, (size) => plan(['post', size]), ['run', 'timeline', 'effects', 'fork']),
  artifacts: oneRun(100, (size) => plan(['file', size])),
  'calls in a reply': oneRun(100, (size) => plan(['lookAtOnce', 1, size]), ['run', 'show', 'step']),
  'progress updates': oneRun(100, (size) => plan(['progress', size, size]), ['run', 'show']),
  candidates: oneRun(100, (size) => plan(['draft', 1], ['redraft', size, size], ['report', 1, size])),
  children: oneRun(100, (size) => branching({ traces: size + 1, width: size })),
  'traces in a tree': oneRun(100, (size) => branching({ traces: size, width: 6 }), [
    'run',
    'show',
    'timeline',
  ]),
  turns: {
    usual: 50,
    verbs: ['every turn', 'send', ...READING, ...COPYING],
    async build(call, app, size) {
      const task = plan(['file', 1])
      const { id } = await call('run', app, task)
      for (let turn = 1; turn < size; turn++) await call('send', id, task)
      return { task, ...(await about(call, id)) }
    },
  },
  'approvals in turn': {
    usual: 30,
    verbs: ['every approval'],
    build: (_, __, size) => ({ task: plan(['pay', size]) }),
  },
  'approvals at once': {
    usual: 100,
    verbs: ['approve', 'show', 'inbox', 'effects', 'cancel'],
    async build(call, app, size) {
      const approval = await waiting(call, app, plan(['pay', 1, size]))
      return { approval, id: approval.id, stopped: approval.id, waiting: size }
    },
  },
  'runs in a store': {
    usual: 500,
    verbs: [
      ...['run', 'show', 'delete', 'list', 'list all', 'list blocked', 'search', 'inbox', 'apps'],
      ...['serve', 'open', 'close', 'init', 'doctor'],
    ],
    async build(call, app, size) {
      const runs = await Promise.all(
        times(size, (at) => call('run', app, plan([at % 20 ? 'look' : 'pay', 1]))),
      )
      return { id: runs[0].id, task: plan(), waiting: Math.ceil(size / 20) }
    },
  },
  'queued runs': {
    usual: 20,
    needsPostgres: true,
    verbs: ['worker'],
    build: () => ({ task: plan(['look', 2]) }),
  },
  'events to project': {
    ...oneRun(50, (size) => plan(['look', size]), [
      'reconcile',
      'project to SQLite',
      'project to PostgreSQL',
    ]),
    needsPostgres: true,
    options: () => ({ lagging: true }),
  },

  'KB in a task': oneRun(200, (size) => plan() + prose(size * 1000)),
  'KB in a reply': oneRun(200, (size) => plan(['say', 1, size * 1000])),
  'KB in a result': {
    usual: 500,
    verbs: ['run', 'fork', 'export', 'import', 'delete', 'hash'],
    async build(call, app, size) {
      return { ...(await finished(call, app, plan(['query', 1, size * 1000]))), value: records(size * 1000) }
    },
  },
  'files in a workspace': {
    usual: 100,
    verbs: ['run', 'show', 'export', 'import', 'delete'],
    options: () => ({ workspace: { path: 'project' } }),
    build(call, app, size) {
      for (let file = 0; file < size; file++) {
        mkdirSync(`project/${file >> 4}`, { recursive: true })
        writeFileSync(`project/${file >> 4}/${file}.txt`, prose(3000))
      }
      return finished(call, app, plan(['search', 1], ['edit', 3]))
    },
  },
  tools: {
    usual: 30,
    verbs: ['open', 'load', 'run', 'send', 'show', 'step'],
    options: (tools) => ({ tools }),
    build(call, app, size) {
      const tools = times(size, (index) => [`find${index}`, { ...declaredTool(index), command: ['cat'] }])
      const roles = { main: { instructions: 'Find it.', tools: tools.map(([name]) => name) } }
      writeFileSync(
        'app.yaml',
        stringify({ id: 'wide', version: '1', roles, tools: Object.fromEntries(tools) }),
      )
      return finished(call, app, plan(['look', 10]))
    },
  },

  'text deltas, OpenAI-compatible': streamed('compatible', 'text'),
  'argument deltas, OpenAI-compatible': streamed('compatible', 'arguments'),
  'text deltas, Anthropic': streamed('anthropic', 'text'),

  'tasks in a file': {
    usual: 100,
    verbs: ['readTasks', 'eval', 'improve'],
    build: (_, __, size) => lesson('Rule.', size + 20),
  },
  revisions: {
    usual: 10,
    verbs: [
      ...['status', 'diff', 'apply', 'rollback', 'export', 'import'].map((name) => `harness ${name}`),
      ...['evals', 'races', 'run', 'improve'],
    ],
    async build(call, app, size) {
      let revision
      for (let round = 0; round <= size; round++) {
        if (revision) await call('harness.apply', app, revision)
        const { tasks, edits } = lesson(`Rule ${round}.`, 40)
        await call('eval', app, tasks.slice(0, 2))
        ;({ revision } = await call('improve', app, tasks, { edits }))
      }
      writeFileSync('bundle.json', JSON.stringify(await call('harness.export', app)))
      return { revision, task: plan(), ...lesson('The last rule.', 40) }
    },
  },
  'in-run cycles': {
    usual: 20,
    verbs: ['cycles', 'evals'],
    options: () => ({ improve: {} }),
    async build(call, app, size) {
      for (let run = 0; run < size; run++) await call('run', app, plan(['fail', 3], ['look', 10]))
      await idle()
      return {}
    },
  },
}
