import { sha256 } from '../../src/core/hash.ts'
import { componentOf, OPERATIONS } from '../../src/improve/edit.ts'

export const edit = (content, operation = 'add-guardrail') => ({
  component: componentOf(operation),
  operation,
  content: typeof content === 'string' ? content : JSON.stringify(content),
})

export const harness = (overrides = {}) => ({
  operations: Object.keys(OPERATIONS).filter((operation) => operation !== 'add-script'),
  persona: 'Answer with the category.',
  personaOpening: false,
  tools: [{ name: 'search', description: 'Search the tickets' }],
  rows: ['web', 'credentials'].map((id) => ({ id, enabled: true })),
  roles: [{ name: 'main', instructions: 'Answer with the category.' }],
  memories: ['Refunds take a week.'],
  edits: [],
  ...overrides,
})

export const tasks = (count) =>
  Array.from({ length: count }, (_, index) => ({ input: `<task ${index}>`, expected: `<answer ${index}>` }))

/** A number in [0, 1) that depends only on its arguments. */
export const draw = (...parts) => Number.parseInt(sha256(parts.join()).slice(-12), 16) / 2 ** 48

/** Passes 30% of the time, and 30 points more for each edit that says "good". */
export function noisyAgent({ edits }, luck) {
  const helpful = edits.filter(({ content }) => content.includes('good')).length
  return { status: 'scored', score: Number(luck < 0.3 + 0.3 * helpful), tokens: 100 }
}

/** A host whose storage is in memory, and goes through JSON as a real one would. */
export function memoryHost({ agent = noisyAgent, proposals = [], ...overrides } = {}) {
  const kept = new Map()
  const used = new Set()
  const scores = new Map()
  const paid = []
  const prompts = []
  const recall = async (key) => (kept.has(key) ? JSON.parse(kept.get(key)) : undefined)
  return {
    paid,
    prompts,
    setting: { config: 'sha256:app', model: 'stand-in', grader: 'expected', providerClass: 'real' },
    incumbent: null,
    queued: async () => [],
    reports: async () =>
      [...kept].flatMap(([key, text]) => (key.endsWith('/report') ? JSON.parse(text) : [])),
    noteWave: async () => {},
    harnessWith: (edits) => harness({ edits }),
    proposer: {
      model: 'stand-in',
      ask: async ({ prompt }) => {
        prompts.push(prompt)
        return { text: JSON.stringify({ edits: proposals[prompts.length - 1] }), complete: true, tokens: 50 }
      },
    },
    async rollout(job) {
      const key = [job.batch, job.row, job.arm].join()
      if (scores.has(key)) return scores.get(key)
      const result = await agent(job, draw(key))
      if (result.status === 'outage') return result
      scores.set(key, result)
      paid.push(job)
      return result
    },
    usedTasks: async () => new Set(used),
    async markUsed(hashes) {
      for (const hash of hashes) used.add(hash)
    },
    recall,
    async keep(key, value) {
      if (!kept.has(key)) kept.set(key, JSON.stringify(value))
      return recall(key)
    },
    now: () => 0,
    ...overrides,
  }
}
