import type { Database } from 'better-sqlite3'
import { check, defineApplication, tool } from 'pawl-agent'
import { z } from 'zod'
import { draftRepository } from './repository.ts'
import { timelineProjector } from './timeline.ts'

export const TASK = 'Look up the facts of Lantern. What is its price?'

const CATALOGUE = new Map([['lantern', { product: 'Lantern', price: '$49', battery: '40 hours' }]])

const facts = tool({
  description: 'Look up the facts of a product',
  input: z.object({ product: z.string() }),
  effect: 'read',
  artifact: true,
  run({ product }) {
    const found = CATALOGUE.get(product.toLowerCase())
    if (!found) throw new Error(`There is no such product. Try: ${[...CATALOGUE.keys()].join(', ')}.`)
    return found
  },
})

const grounded = check.fn(
  'grounded',
  ({ content, artifacts = [] }) => {
    const known = new Set(artifacts.flatMap((artifact) => artifact.content.match(/\d+/g) ?? []))
    const stated = content.match(/\d+/g) ?? []
    if (stated.length && stated.every((figure) => known.has(figure))) return true
    return 'Look up the facts of the product, and state only the figures that they give.'
  },
  { scope: 'evidence' },
)

/** Writes a product announcement, and publishes it in `site`. */
export function announcer(site: Database) {
  return defineApplication({
    id: 'announcer',
    version: '1',
    settings: { temperature: 0 },
    roles: {
      writer: {
        instructions: 'You write short announcements.',
        tools: ['facts'],
        progress: true,
        drafts: true,
      },
    },
    tools: { facts },
    checks: [grounded, check.notMatch('no-placeholder', /TODO|lorem ipsum/i)],
    services: { candidates: draftRepository(site), projector: timelineProjector(site) },
    limits: { steps: 20 },
  })
}
