// The apps of the stored runs. Their declarations are frozen in every fixture, so add to this file, and change
// nothing in it.
import { scriptedModel } from 'pawl-agent/testing'

export const MANUAL = 'Refunds take five days. Ünïcode 🧾 \u0000 \ud83d. '.repeat(1200)

const call = (name, input = {}) => ({ calls: [{ name, input }] })

const LEAD = [
  call('delegate_task', { tasks: [{ objective: 'Read the manual.' }] }),
  call('review_task', { task: 't1', decision: 'accept' }),
  call('refund', { amount: 49 }),
  call('read_artifact', { artifact: 't1-a1' }),
  'TODO',
  'Refunded.',
  'You are welcome.',
]
const READER = [call('manual'), 'Five days.']

/** Reads a long manual through a child, refunds with approval, repairs its answer and publishes it. */
export const desk = ({ refund, lookup, publish }) => ({
  id: 'desk',
  version: '1',
  model: scriptedModel(({ system, step }) => (system === 'Read.' ? READER : LEAD)[step]),
  roles: {
    lead: { instructions: 'Refund the order.', tools: ['refund'], delegates: ['reader'] },
    reader: { instructions: 'Read.', tools: ['manual'] },
  },
  tools: {
    manual: { effect: 'read', run: () => MANUAL },
    refund: {
      input: { type: 'object', properties: { amount: { type: 'number' } } },
      approval: true,
      run: refund,
      lookup,
    },
  },
  checks: [{ id: 'finished', notMatch: 'TODO' }],
  adopt: { run: publish },
  adoptEachTurn: true,
})

export const ADVICE = 'Answer in capitals.'

/** It is right only once it has the advice. Under a name of its own, what it certifies can be applied. */
export const echo = {
  id: 'echo',
  version: '1',
  model: { ...scriptedModel(({ system }) => (system.includes(ADVICE) ? 'YES' : 'no')), provider: 'stand-in' },
  roles: { main: { instructions: 'Answer.' } },
}
