// One app plays every scene. Its model does what the first line of its task says, in constant time.
import { check, defineApplication, tool } from '../../dist/index.js'
import { bareModel } from '../model.mjs'
import { prose, records } from './text.mjs'

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

/** A task. Each move is `[name, how many steps, its argument]`, and after the last the model answers. */
export const plan = (...moves) => `${JSON.stringify(moves)}\n${prose(200)}`

/** What `traces - 1` descendants come to when they are shared among at most `width` children. */
function shares({ traces, width }) {
  const children = Math.min(width, traces - 1)
  return times(children, (index) => Math.floor((traces - 1 + index) / children))
}
const childOf = (id, index) => `${id ? `${id}.` : 't'}${index + 1}`

export const branching = (tree) =>
  tree.traces > 1 ? plan(['delegate', 1, tree], ['review', 1, tree]) : plan(['file', 1, 200])

const INSTRUCTIONS = 'Follow the plan.'

const MOVES = {
  look: (size = 500) => [['look', { size }]],
  lookAtOnce: (calls) => times(calls, () => ['look', { size: 200 }]),
  query: (size) => [['query', { size }]],
  file: (size = 500) => [['file', { size }]],
  post: () => [['post', { text: prose(100) }]],
  pay: (calls = 1) => times(calls, () => ['pay', { reason: prose(100) }]),
  fail: () => [['fail', {}]],
  search: () => [['search_files', { text: 'absent from all' }]],
  edit: () => [['write_file', { path: 'notes.txt', content: prose(500) }]],
  lose: () => [['lose', {}]],
  ask: () => [['ask_human', { question: prose(100) }]],
  progress: (total, left) => [
    ['update_task_progress', { expected_revision: total - left, phase: prose(40) }],
  ],
  draft: () => [['submit_candidate', { content: prose(500) }]],
  redraft: (total, left) => [['fork_candidate', { from: `c${total - left + 1}`, content: prose(500) }]],
  report: (drafts) => [
    ['submit_task_report', { selected: 'c1', candidates: times(drafts, (at) => `c${at + 1}`) }],
  ],
  delegate(tree) {
    const task = (traces, index) => ({
      objective: branching({ ...tree, traces, id: childOf(tree.id, index) }),
    })
    return [['delegate_task', { tasks: shares(tree).map(task) }]]
  },
  review: (tree) =>
    shares(tree).map((_, at) => ['review_task', { task: childOf(tree.id, at), decision: 'accept' }]),
}

/** The rest of the plan travels in the last reply's first call, so the model never searches its history. */
function answer(prompt) {
  // A summary, or a proposal that will not do.
  if (!prompt[0].content.startsWith(INSTRUCTIONS)) return prose(300)
  const { role, content } = prompt.at(-1)
  const moves =
    role === 'user' ? JSON.parse(content[0].text.split('\n', 1)[0]) : prompt.at(-2).content[0].input.rest
  const [[name, left, argument] = ['say', 1, 300], ...later] = moves
  if (name === 'say') return prose(argument)
  if (name === 'recite') return prompt[0].content.includes(argument) ? 'right' : 'wrong'
  const calls = MOVES[name](argument ?? undefined, left)
  calls[0][1].rest = left > 1 ? [[name, left - 1, argument], ...later] : later
  return calls
}

/** A tool as an MCP server or an app file gives it, with a JSON Schema. */
export const declaredTool = (index) => ({
  description: `Find a record of kind ${index}.`,
  effect: 'read',
  input: {
    type: 'object',
    properties: { [`key${index}`]: { type: 'string' }, since: { type: 'string', format: 'date' } },
    required: [`key${index}`],
  },
})

const OUT_OF_ORDER = { cursor: () => 0, project: () => Promise.reject(new Error('Down.')) }

/** `lagging` gives it a projector that sees nothing. */
export function appOf({ tools: more = 0, lagging, ...rest } = {}) {
  const tools = {
    look: tool({ effect: 'read', run: ({ size }) => prose(size) }),
    query: tool({ effect: 'read', run: ({ size }) => records(size) }),
    file: tool({ effect: 'read', artifact: true, run: ({ size }) => prose(size) }),
    post: tool({ run: () => 'Posted.' }),
    pay: tool({ approval: true, run: () => 'Paid.' }),
    fail: tool({ effect: 'read', run: () => Promise.reject(new Error(prose(100))) }),
    lose: tool({ run: () => Promise.reject(Object.assign(new Error('No reply.'), { code: 'ECONNRESET' })) }),
    ...Object.fromEntries(
      times(more, (index) => [`find${index}`, { ...declaredTool(index), run: () => [] }]),
    ),
  }
  const role = {
    tools: [...Object.keys(tools), ...(rest.workspace ? ['search_files', 'write_file'] : [])],
    delegates: ['main'],
    askHuman: true,
    progress: true,
    drafts: !rest.workspace,
  }
  return defineApplication({
    id: 'wide',
    version: '1',
    model: bareModel(answer),
    roles: { main: { instructions: INSTRUCTIONS, ...role } },
    tools,
    checks: [check.notMatch('no-placeholder', /lorem ipsum dolor/i)],
    limits: { steps: 1e6, children: 1e6, depth: 8 },
    ...(lagging && { services: { projector: OUT_OF_ORDER } }),
    ...rest,
  })
}
