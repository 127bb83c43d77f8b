import { scriptedModel } from 'pawl-agent/testing'

/** Pays once, at the bank on that URL. An `endless` one then reads for ever, and never waits for anything. */
export function shop({ bank, endless, lookup, model }) {
  const script = ({ step }) => (step && !endless ? 'Paid.' : { calls: [{ name: step ? 'tick' : 'pay' }] })
  const ask = async (method, { operationId, signal }) =>
    (await fetch(`${bank}/${operationId}`, { method, signal })).text()
  return {
    id: 'shop',
    version: '1',
    model: model ?? scriptedModel(script, { record: false }),
    roles: { main: { instructions: 'Pay the bill.', tools: ['pay', 'tick'] } },
    tools: {
      pay: {
        run: (_, context) => ask('POST', context),
        lookup: lookup && (async (context) => (await ask('GET', context)) || undefined),
      },
      tick: { effect: 'read', run: () => 'tock' },
    },
    limits: { steps: 1e9, tokens: 1e12 },
  }
}
