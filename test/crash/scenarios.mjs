// The apps that the crash tests kill. Each says what a whole run must have done to the world:
//   writes  exactly once each
//   keyed   at least once each, and always under one operation id
//   width   how many steps it can have in flight, and so how many one death may make happen again
import { loadApplication } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'

const call = (name, input = {}) => ({ calls: [{ name, input }] })
const together = (...turns) => ({ calls: turns.flatMap(({ calls }) => calls) })
const resultsIn = ({ prompt }) =>
  prompt.flatMap(({ role, content }) => (role === 'tool' ? content.map(({ output }) => output.value) : []))

/** A run's task is its id, so every request says which run it is for. */
function modelOf(world, script) {
  const noted = (request) => {
    world.note(/job-[\w.]*\w/.exec(JSON.stringify(request.prompt))[0], { asked: true })
    return script(request)
  }
  return scriptedModel(noted, { record: false })
}

const inTurn = (turns, last) => (request) => turns[request.step] ?? last(resultsIn(request))
const oneRole = (tools, role = {}) => ({
  roles: { main: { instructions: 'Work.', tools: Object.keys(tools), ...role } },
  tools,
})

const REFUNDED = 'order done, reserve done, refund done, email done'
const effects = {
  output: REFUNDED,
  writes: ['refund', 'email', `adopt ${REFUNDED}`],
  keyed: ['reserve'],
  app: ({ act, lookup }) => ({
    script: inTurn([call('order'), call('reserve'), together(call('refund'), call('email'))], (results) =>
      results.join(', '),
    ),
    ...oneRole({
      order: act('order', { effect: 'read' }),
      reserve: act('reserve', { effect: 'idempotent' }),
      refund: act('refund', { lookup }),
      email: act('email'),
    }),
    checks: [{ id: 'refunded', match: 'refund done' }],
    adopt: act('adopt', { lookup }),
  }),
}

const approvals = {
  output: 'blue',
  writes: ['pay small', 'pay less', 'adopt blue'],
  decide(runtime, run, { id, kind, input }) {
    if (kind === 'question') return runtime.answer(run, id, 'blue')
    if (input.item === 'fraud') return runtime.deny(run, id)
    return runtime.approve(run, id, { input: input.item === 'large' ? { item: 'less' } : undefined })
  },
  app: ({ act, lookup }) => ({
    script: inTurn(
      [
        call('ask_human', { question: 'Which card?' }),
        together(...['small', 'fraud', 'large'].map((item) => call('pay', { item }))),
      ],
      ([card]) => card,
    ),
    ...oneRole({ pay: act('pay', { approval: true, lookup }) }, { askHuman: true }),
    adopt: act('adopt', { approval: true }),
  }),
}

/** Splits its part in two, sends the first half back once if it is the root, and accepts both. */
function delegator(request) {
  const { prompt, step, system } = request
  const part = /^Part (\w+)/.exec(prompt[1].content[0].text)?.[1] ?? ''
  const pay = (item) => call('pay', { item })
  if (system === 'worker') return [pay(part), 'Paid.'][step]

  const handles = () => /for each of: (.*?)\. /.exec(resultsIn(request)[0])[1].split(', ')
  const review = (index, decision) => call('review_task', { task: handles()[index], decision })
  if (step === 0) return call('delegate_task', { tasks: [`Part ${part}a`, `Part ${part}b`] })
  if (step === 1) return together(review(0, part ? 'accept' : 'revise'), review(1, 'accept'))
  return (part ? ['Paid.', pay(`${part} again`), 'Paid again.'] : [review(0, 'accept'), 'All paid.'])[
    step - 2
  ]
}

const delegation = {
  output: 'All paid.',
  writes: ['aa', 'ab', 'ba', 'bb', 'a again'].map((item) => `pay ${item}`),
  width: 4,
  app: ({ act, lookup }) => ({
    script: delegator,
    roles: {
      lead: { instructions: 'lead', delegates: ['manager'] },
      manager: { instructions: 'manager', delegates: ['worker'], tools: ['pay'] },
      worker: { instructions: 'worker', tools: ['pay'] },
    },
    tools: { pay: act('pay', { lookup }) },
  }),
}

const DRAFTING = [
  call('facts'),
  call('update_task_progress', { expected_revision: 0, phase: 'drafting' }),
  call('submit_candidate', { content: 'It costs TODO.' }),
  call('submit_task_report', { selected: 'c1' }),
  call('fork_candidate', { from: 'c1', content: 'It costs $49.' }),
  call('submit_task_report', { selected: 'c2' }),
]
const drafts = {
  output: 'It costs $49.',
  keyed: ['adopt It costs $49.'],
  app: ({ act }) => ({
    script: ({ system, step }) => (system.includes('verdict') ? '{"verdict":"pass"}' : DRAFTING[step]),
    ...oneRole(
      { facts: { effect: 'read', run: () => '$49 '.repeat(9000) } },
      { progress: true, drafts: true },
    ),
    checks: [
      { id: 'finished', notMatch: 'TODO' },
      { id: 'true', judge: 'The price is right.' },
    ],
    adopt: act('adopt', { effect: 'idempotent' }),
  }),
}

const BILLS = ['1', '2', '3', '4', '5', '6']
/** It knows what it has paid only from its history, so a summary that was lost would make it pay again. */
function payer({ prompt, system }) {
  const paid = JSON.stringify(prompt).match(/pay \d done/g) ?? []
  if (system.includes('summary')) return paid.join(', ')
  const item = BILLS.find((bill) => !paid.includes(`pay ${bill} done`))
  return item ? { text: 'Next. '.repeat(100), ...call('pay', { item }) } : 'All paid.'
}

const compaction = {
  output: 'All paid.',
  writes: BILLS.map((item) => `pay ${item}`),
  app: ({ act }) => ({ script: payer, ...oneRole({ pay: act('pay') }), context: { window: 1000 } }),
}

const turns = {
  followUps: ['second', 'third'],
  output: 'Turn 3',
  writes: [1, 2, 3].flatMap((turn) => [`pay ${turn}`, `adopt Turn ${turn}`]),
  app: ({ act, lookup }) => ({
    script: ({ step }) => (step % 2 ? `Turn ${(step + 1) / 2}` : call('pay', { item: step / 2 + 1 })),
    ...oneRole({ pay: act('pay', { lookup }) }),
    adopt: act('adopt', { lookup }),
    adoptEachTurn: true,
  }),
}

const commands = {
  output: 'Shipped.',
  writes: ['charge', 'ship', 'adopt'],
  keyed: ['reserve'],
  async app({ folder }) {
    process.env.WORLD = folder
    return loadApplication(`${import.meta.dirname}/commands.yaml`)
  },
}

export const SCENARIOS = { effects, approvals, delegation, drafts, compaction, turns, commands }

export async function appOf(name, world) {
  const { script, ...app } = await SCENARIOS[name].app(world)
  return script ? { id: name, version: '1', model: modelOf(world, script), ...app } : app
}

/** Takes a run to its end from wherever it stands, and plays the person whom it waits for. */
export async function complete(runtime, app, id, world) {
  const { followUps = [], decide } = SCENARIOS[app.id]
  const onEvent = ({ seq, type, at }) => seq && world.note(id, { heard: { seq, type, at } })
  const settle = ({ id: item, operationId }) => {
    const result = world.found(id, operationId)
    return runtime.settle(id, item, { done: !!result, result })
  }
  const moves = [
    () => runtime.run(app, id, { id, onEvent }),
    ...followUps.map((text) => () => runtime.send(id, text, { id: text, app, onEvent })),
  ]
  for (const move of moves) {
    for (let result = await move(); result.status !== 'completed'; result = await move()) {
      if (result.status !== 'waiting') throw new Error(`${id} is ${result.status}: ${result.error?.message}`)
      const item = result.pending.at(-1)
      await (item.kind === 'outcome_unknown' ? settle(item) : decide(runtime, id, item))
      world.note(id, { decided: item.id })
    }
  }
}
