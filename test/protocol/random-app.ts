import fc from 'fast-check'
import { check, hashOf } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { call } from '../support/runtime.ts'
import { together } from './support.ts'

const matches = (history, pattern) => [...history.matchAll(pattern)].map(([, found]) => found)
const pick = (items, n, otherwise) => items.at(-1 - (n % items.length)) ?? otherwise
const textFor = (n) => (n % 3 ? `Text ${n}` : `Text ${n} TODO`)
const draftIn = (history, n) => pick(matches(history, /Saved as (\S*c\d+)/g), n, 'c1')
const childrenIn = (history) =>
  matches(history, /for each of: (.*?)\. /g)
    .at(-1)
    ?.split(', ') ?? ['t1']

/** What a model may do, sensibly or not, given its history as text and a small number. With their weights. */
const MOVES = {
  progress: [
    3,
    (history, n) => {
      const expected_revision = n % 4 ? matches(history, /Saved as revision (\d+)/g).length : n % 3
      return call('update_task_progress', { expected_revision, phase: `Phase ${n}` })
    },
  ],
  draft: [3, (_, n) => call('submit_candidate', { content: textFor(n) })],
  fork: [2, (history, n) => call('fork_candidate', { from: draftIn(history, n), content: textFor(n + 1) })],
  report: [
    4,
    (history, n) =>
      call('submit_task_report', { selected: draftIn(history, n), candidates: [draftIn(history, n + 1)] }),
  ],
  answer: [3, (_, n) => textFor(n)],
  delegate: [2, (_, n) => call('delegate_task', { tasks: n % 2 ? ['One'] : ['One', 'Two'] })],
  review: [
    5,
    (history, n) => {
      const decision = ['accept', 'accept', 'revise', 'reject'][n % 4]
      return together(...childrenIn(history).map((task) => call('review_task', { task, decision })))
    },
  ],
  facts: [1, () => call('facts')],
  pay: [1, () => call('pay')],
  ask: [1, () => call('ask_human', { question: 'Go on?' })],
}

const move = fc.tuple(
  fc.oneof(...Object.entries(MOVES).map(([name, [weight]]) => ({ weight, arbitrary: fc.constant(name) }))),
  fc.noBias(fc.nat(11)),
)

/** The model's replies, in turn and round again. Each is one move, or the calls of two. */
export const tapes = fc.array(fc.array(move, { minLength: 1, maxLength: 2 }), {
  minLength: 30,
  maxLength: 60,
})

/** An app that plays `tape`, and the world as its effects and its projector leave it. */
export function randomApp(tape) {
  const world = { effects: [], adopted: [], projected: new Map() }
  let played = 0

  function script({ prompt }) {
    const history = JSON.stringify(prompt)
    const turns = tape[played++ % tape.length].map(([name, n]) => MOVES[name][1](history, n))
    return turns.find((turn) => typeof turn === 'string') ?? together(...turns)
  }

  const role = { instructions: '', tools: ['facts', 'pay'], progress: true, drafts: true, askHuman: true }
  const app = {
    id: 'random',
    version: '1',
    model: scriptedModel(script, { record: false }),
    roles: {
      lead: { ...role, delegates: ['manager'] },
      manager: { ...role, delegates: ['worker'], checks: [check.notMatch('managed', /TODO/)] },
      worker: { ...role, checks: [check.notMatch('worked', /TODO/)] },
    },
    tools: {
      facts: { effect: 'read', artifact: true, run: () => `Fact ${played}` },
      pay: { run: (_, { operationId }) => world.effects.push(operationId) },
    },
    checks: [check.notMatch('led', /TODO/)],
    adopt: {
      run({ content }, { operationId }) {
        world.effects.push(operationId)
        world.adopted.push(content)
      },
    },
    limits: { steps: 1000, children: 1000, repairs: 2 },
    services: {
      projector: {
        cursor: (key) => world.projected.get(key)?.length ?? 0,
        project: (event) =>
          world.projected.set(event.run_key, [...(world.projected.get(event.run_key) ?? []), event]),
      },
    },
  }
  return { app, world }
}

/** The hashes of the texts that no check passes. */
export const FAULTY = [0, 3, 6, 9, 12].map((n) => hashOf(textFor(n)))
