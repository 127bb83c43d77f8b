/** Usage: jiti bench/dsh/main.ts. Runs dsh's own loop on a scripted model. Exits 1 if a target is missed. */
import { join } from 'node:path'
import { agentEvents, assembleContextFor } from '@deepseek-ai/dsh-agent'
import { renderPrompt } from '@deepseek-ai/dsh-system-prompt'
import * as plugin from '../../packages/dsh-plugin/src/index.ts'
import { withScratch } from '../../packages/dsh-plugin/src/rollout/workspace.ts'
import { startLoop, turn } from '../../packages/dsh-plugin/test/loop.ts'
import { ledgerAfter } from './cycle.ts'

const STEPS = 50
const ROUNDS = 41
const REPEATS = 500

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]

async function microseconds(count: number, work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()
  return (1000 * (performance.now() - start)) / count
}

/** The cheapest step there is: the model and the tool take no time, and nothing is written to disk. */
async function idleLoop(config?: object) {
  const loop = await startLoop(({ messages }) =>
    messages.length < 2 * STEPS - 1 ? { call: 'read', input: {} } : { text: 'Done.' },
  )
  loop.addTool('read', () => 'hello')
  if (config) await loop.ctx.plugin(plugin, config)
  const { ctx } = loop
  const agent = await loop.createAgent()
  const { signal } = new AbortController()
  const events = agentEvents(ctx, agent)
  return {
    async step() {
      const agentOptions = agent.options
      const fresh = await ctx.agents.create({ sessionId: crypto.randomUUID(), agentOptions })
      return microseconds(STEPS, () => turn(fresh.agent, 'Read.')).finally(fresh.dispose)
    },
    /** The three places in a step where the plugin has code, with dsh's dispatch to it. */
    hooks: () =>
      microseconds(REPEATS, async () => {
        for (let n = 0; n < REPEATS; n++) {
          renderPrompt(await ctx.systemPrompt.assemble(assembleContextFor(agent, signal)))
          await events.waterfall(
            'agent/pre-step',
            { messages: [], turn: 1, step: 1, signal },
            async () => ({}),
          )
          ctx.emit('tools/result', { name: 'read', arguments: {}, agent, signal }, { isError: false })
        }
      }),
  }
}

/** A whole step varies by more than the plugin costs, so the hooks are timed on their own. */
async function idleCost(folder: string) {
  const [bare, mounted] = [await idleLoop(), await idleLoop({ ledgerPath: join(folder, 'ledger.jsonl') })]
  const steps = []
  const hooks = []
  for (let round = 0; round < ROUNDS; round++) {
    steps.push(await bare.step())
    hooks.push((await mounted.hooks()) - (await bare.hooks()))
  }
  return { step: median(steps), hook: median(hooks) }
}

/** The model calls of all six arms, for a tool that starts to fail at step 50. */
async function probeCalls(replayScope: string) {
  const fix = 'You are aware that file names here are upper case.'
  const edits = [fix, 'You are a calm and careful agent.'].map((content) => ({
    operation: 'set-persona-prefix',
    content,
  }))
  let calls = 0
  function model({ sessionId, system, messages }) {
    if (!sessionId) return { text: JSON.stringify({ edits }) }
    if (sessionId.startsWith('harness2-')) calls++
    const results = messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool-result')
    if (results.length < STEPS - 1) return { call: 'glob', input: {} }
    if (results.length >= STEPS && !results.at(-1).isError) return { text: 'Done.' }
    if (results.length === STEPS + 2) return { text: 'No luck.' }
    return { call: 'read', input: { path: system.includes(fix) ? 'NOTES' : 'notes' } }
  }
  const tools = {
    glob: () => [],
    read: ({ path }) => path === 'NOTES' || Promise.reject(new Error('No such file')),
  }
  const ledger = await ledgerAfter('Read.', model, tools, {
    replayScope,
    observeOnly: false,
    maxCostPerCycle: 2e6,
  })
  if (ledger.at(-1).event !== 'compose/applied')
    throw new Error(`Under ${replayScope}, the fix was not admitted.`)
  return calls
}

const { step, hook } = await withScratch(idleCost)
const [seeded, restarted] = [await probeCalls('last-failed-step'), await probeCalls('full-task')]
const percent = (share: number) => `${(100 * share).toFixed(1)}%`
console.log(
  `Idle hooks: ${hook.toFixed(1)} µs of a ${step.toFixed(0)} µs step, ${percent(hook / step)} (target: under 2%)`,
)
console.log(
  `Probing step ${STEPS}: ${seeded} model calls against ${restarted}, ${percent(seeded / restarted)} (target: 20% at most)`,
)
if (hook / step >= 0.02 || seeded / restarted > 0.2) process.exitCode = 1
