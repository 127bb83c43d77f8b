import { appendFile } from 'node:fs/promises'
import { defineApplication, tool } from 'pawl-agent'
import { z } from 'zod'
import { model } from './script.ts'

export default defineApplication({
  id: 'refund',
  version: '1',
  model,
  roles: {
    support: {
      instructions: 'You answer customers. Hand anything about money to billing, and review its report.',
      delegates: ['billing'],
    },
    billing: {
      instructions: 'Look up the orders, and refund in one step each that went wrong. Report what was paid.',
      tools: ['orders', 'refund'],
    },
  },
  tools: {
    orders: tool({
      description: "List the customer's orders",
      effect: 'read',
      run: () => [
        { order: 'A-1', cents: 4200, note: 'Arrived broken' },
        { order: 'A-2', cents: 19_900, note: 'Arrived a day late' },
      ],
    }),
    refund: tool({
      description: 'Pay an amount back to the customer',
      input: z.object({ order: z.string(), cents: z.int().positive() }),
      approval: true,
      async run(payment) {
        await appendFile(process.env.PAYMENTS ?? 'payments.jsonl', `${JSON.stringify(payment)}\n`)
        return 'Paid.'
      },
    }),
  },
})
