const INSTRUCTIONS = 'You answer customers of a small shop. Look up their order, then reply in two sentences.'
const REPLY = 'Order A-1042 has shipped with Northwind Post. It should reach you on Friday.'
const ORDERS = `{
  'A-1042': { status: 'shipped', carrier: 'Northwind Post', arrives: 'Friday' },
}`

export const STARTER_TASK = 'Where is my order A-1042?'

const TYPESCRIPT = `import { check, defineApplication, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { z } from 'zod'

const orders: Record<string, object> = ${ORDERS}

export default defineApplication({
  id: 'support',
  version: '1',

  // A script stands in for a model, so this runs with no key. Its first draft fails a check, to show a repair.
  // For a real one, set PAWL_MODEL, or write its name here: 'anthropic/claude-sonnet-4-5'.
  model: scriptedModel([
    { calls: [{ name: 'order', input: { id: 'A-1042' } }] },
    'Order A-1042 has shipped. It should reach you on TODO.',
    '${REPLY}',
  ]),

  roles: {
    agent: {
      instructions: '${INSTRUCTIONS}',
      tools: ['order'],
    },
  },

  tools: {
    order: tool({
      description: 'Look up an order by its id',
      input: z.object({ id: z.string() }),
      // A tool that changes something is a 'write', and is never repeated. Add \`approval: true\` to be asked first.
      effect: 'read',
      run: ({ id }) => orders[id] ?? 'There is no such order.',
    }),
  },

  // An answer is accepted only once it passes all of these. One that fails goes back for repair.
  checks: [
    check.notMatch('no-placeholder', /TODO/),
    check.fn('short', ({ content }) => content.length <= 2000 || 'Keep it under 2,000 characters.'),
  ],
})
`

const YAML = `id: support
version: "1"

# A script stands in for a model, so this runs with no key. Its first draft fails a check, to show a repair.
# For a real one, set PAWL_MODEL, or write its name here, as in \`model: anthropic/claude-sonnet-4-5\`.
model:
  script:
    - calls: [{ name: order, input: { id: A-1042 } }]
    - Order A-1042 has shipped. It should reach you on TODO.
    - ${REPLY}

roles:
  agent:
    instructions: ${INSTRUCTIONS}
    tools: [order]

tools:
  order:
    description: Look up an order by its id
    input: { type: object, properties: { id: { type: string } }, required: [id] }
    command: [node, order.mjs]
    # A tool that changes something is a \`write\`, and is never repeated. Add \`approval: true\` to be asked first.
    effect: read

# An answer is accepted only once it passes all of these. One that fails goes back for repair.
checks:
  - { id: no-placeholder, notMatch: TODO }
`

const ORDER_COMMAND = `// A tool gets its arguments as JSON on standard input, and prints its result.
import { json } from 'node:stream/consumers'

const orders = ${ORDERS}

const { id } = await json(process.stdin)
console.log(JSON.stringify(orders[id] ?? 'There is no such order.'))
`

/** The files of each starter, the app first. */
export const STARTERS = {
  typescript: { 'app.ts': TYPESCRIPT },
  yaml: { 'app.yaml': YAML, 'order.mjs': ORDER_COMMAND },
}
