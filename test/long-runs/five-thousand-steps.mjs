// node --expose-gc test/long-runs/five-thousand-steps.mjs STORE
import { ApplicationRuntime } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'

const measured = { steps: 0, summaries: 0, largestRequest: 0, heapMegabytes: {} }

// It counts a token for every four characters of the request as JSON.
function reply({ prompt, tools }) {
  const input = Math.ceil(JSON.stringify([prompt, tools]).length / 4)
  measured.largestRequest = Math.max(measured.largestRequest, input)
  if (tools.length === 0)
    return { text: `Summary ${++measured.summaries}. ${'note '.repeat(300)}`, usage: { input } }
  if (++measured.steps % 1000 === 0) {
    globalThis.gc()
    measured.heapMegabytes[measured.steps] = +(process.memoryUsage().heapUsed / 2 ** 20).toFixed(1)
  }
  return measured.steps === 5000
    ? 'Done.'
    : { calls: [{ name: 'page', input: { number: measured.steps } }], usage: { input } }
}

const runtime = await ApplicationRuntime.open({ store: process.argv[2] })
const { status } = await runtime.run(
  {
    id: 'reader',
    version: '1',
    model: scriptedModel(reply, { record: false }),
    context: { window: 8000 },
    roles: { main: { instructions: 'Read every page.', tools: ['page'] } },
    tools: { page: { effect: 'read', run: ({ number }) => `Page ${number}. `.padEnd(2000, 'word ') } },
    limits: { steps: 10_000, tokens: 100_000_000 },
  },
  'Read the book.',
)
await runtime.close()
console.log(JSON.stringify({ status, ...measured }))
