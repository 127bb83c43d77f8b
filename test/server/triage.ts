import { defineApplication, tool } from 'pawl-agent'
import { startModelServer } from 'pawl-agent/testing'
import { onTestFinished } from 'vitest'
import { z } from 'zod'
import { sha256 } from '../../src/core/hash.ts'
import { call } from '../support/runtime.ts'

export const CURE = 'A ticket about a double charge is billing, even when it mentions an error.'
const guardrail = (content) => ({ component: 'guardrails', operation: 'add-guardrail', content })
export const EDITS = ['Read the whole ticket before you answer.', CURE, 'Prefer the shortest category.'].map(
  guardrail,
)

export const TICKETS = Array.from({ length: 200 }, (_, index) => ({
  id: `ticket-${index}`,
  input: `Ticket ${index}: I got an error, and was charged twice.`,
  expected: 'billing',
}))

const PLAIN_IDS = 'Give the customer tool a plain number, with no prefix.'
const PROPOSAL = JSON.stringify({ edits: [PLAIN_IDS, 'Keep every answer to one word.'].map(guardrail) })

/** Right on a fixed 45% of tickets, or 80% once it is told the cure. Asked about a customer, it gets the id wrong. */
function script({ system, prompt }) {
  if (system.startsWith('You improve')) return PROPOSAL
  const said = JSON.stringify(prompt)
  if (said.includes('Which plan')) {
    if (said.includes('The gold plan')) return 'Gold.'
    return { ...call('customer', { id: system.includes(PLAIN_IDS) ? '42' : 'C-42' }), delay: 40 }
  }
  const luck = Number.parseInt(sha256(said).slice(-4), 16) / 0x10000
  return luck < (system.includes(CURE) ? 0.8 : 0.45) ? 'billing' : 'bug'
}

/** An app with something to learn, on a model behind HTTP, so that its certificates can be applied. */
export async function triage(onRequest = async (_request) => {}) {
  const server = await startModelServer((request) => onRequest(request).then(() => script(request)))
  onTestFinished(() => server.close())
  const customer = tool({
    input: z.object({ id: z.string() }),
    effect: 'read',
    run({ id }) {
      if (id !== '42') throw new Error(`There is no customer ${id}.`)
      return 'The gold plan'
    },
  })
  const app = defineApplication({
    id: 'triage',
    version: '1',
    model: 'small-model',
    roles: { main: { instructions: "Answer with the ticket's category.", tools: ['customer'] } },
    tools: { customer },
    improve: { observeOnly: false },
    // It goes on failing until its cycle has patched it, however long that takes.
    limits: { steps: 10_000 },
  })
  return { app, baseUrl: server.url, requests: server.requests }
}
