import { scriptedModel } from 'pawl-agent/testing'

const refund = (order: string, cents: number) => ({ name: 'refund', input: { order, cents } })

const support = [
  {
    calls: [
      {
        name: 'delegate_task',
        input: { tasks: [{ role: 'billing', objective: 'Refund what went wrong.' }] },
      },
    ],
  },
  { calls: [{ name: 'review_task', input: { task: 't1', decision: 'accept' } }] },
  'We are sorry. The 42.00 for order A-1 is on its way back to you.',
]
const billing = [
  { calls: [{ name: 'orders' }] },
  { calls: [refund('A-1', 4200), refund('A-2', 19_900)] },
  'A-1 was refunded. The refund of A-2 was denied.',
]

/** Stands in for a model, in both roles. */
export const model = scriptedModel(
  ({ tools, step }) =>
    (tools.some(({ name }) => name === 'refund') ? billing : support)[step] ??
    new Error('The script is over.'),
)
