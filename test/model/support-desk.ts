import { appendFileSync, readFileSync } from 'node:fs'
import { check, defineApplication, tool } from 'pawl-agent'
import { z } from 'zod'

export const CUSTOMERS = {
  C42: { name: 'Ingrid', plan: 'gold' },
  C17: { name: 'Tomas', plan: 'silver' },
  C88: { name: 'Amara', plan: 'platinum' },
}

/** Each look-up and each reply sent leaves a line in the file that DESK_LOG names. */
const log = (line) => appendFileSync(process.env.DESK_LOG, `${JSON.stringify(line)}\n`)

export const linesOf = (file) =>
  readFileSync(file, 'utf8')
    .match(/.+/g)
    ?.map((line) => JSON.parse(line)) ?? []

export const taskFor = (id, message) =>
  `Customer ${id} wrote: "${message}"\nLook up customer ${id}. Which plan are they on?`

export default defineApplication({
  id: 'support-desk',
  version: '1',
  settings: { temperature: 0, maxOutputTokens: 100 },
  roles: {
    main: { instructions: "You work at a bank's support desk. Answer in one sentence.", tools: ['customer'] },
  },
  tools: {
    customer: tool({
      description: 'Look up a customer by id',
      input: z.object({ id: z.string() }),
      effect: 'read',
      run({ id }) {
        log({ lookedUp: id })
        return CUSTOMERS[id] ?? 'There is no such customer.'
      },
    }),
  },
  checks: [
    // Only the tool knows the plan, so a model that skips the look-up can't pass.
    check.fn('names-the-plan', ({ content, contract }) => {
      const [id] = /C\d+/.exec(contract.objective)
      return (
        content.toLowerCase().includes(CUSTOMERS[id].plan) || `Look up customer ${id}, and name their plan.`
      )
    }),
  ],
  adopt: { run: ({ content }) => log({ sent: content }) },
  limits: { steps: 8 },
})
