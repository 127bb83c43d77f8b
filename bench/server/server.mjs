// The server under test, in a process of its own. Usage: node --expose-gc server.mjs STORE
import { setTimeout as sleep } from 'node:timers/promises'
import { serve } from '../../dist/server/index.js'
import { bareModel } from '../model.mjs'

/** A task is "STEPS SIZE": take that many steps, each with a tool result of that many characters. */
function answer(prompt) {
  const [steps, size] = prompt[1].content[0].text.split(' ').map(Number)
  return prompt.length / 2 <= steps ? [['look', { size }]] : 'Done.'
}

const app = {
  id: 'bench',
  version: '1',
  model: bareModel(answer),
  roles: { main: { instructions: 'Look.', tools: ['look'] } },
  tools: { look: { effect: 'read', run: ({ size }) => 'x'.repeat(size) } },
  limits: { steps: 100_000 },
}

const { url } = await serve({ store: process.argv[2], port: 0, applications: [app] })
process.send(url)
process.on('disconnect', () => process.exit())
process.on('message', async () => {
  // Buffers are freed a moment after the collection that finds them dead.
  for (const _ of [1, 2]) await sleep(20, globalThis.gc())
  const { heapUsed, external } = process.memoryUsage()
  process.send((heapUsed + external) / 1e6)
})
