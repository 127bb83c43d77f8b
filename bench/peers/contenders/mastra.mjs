// With memory alone it saves a run's messages when the run ends, and so can't resume. The durable agent saves
// each step once recovery is on. It gets the two settings that its docs give for long runs: storage version 2,
// which saves only what changed, and no cache of stream events.
import { Mastra } from '@mastra/core'
import { Agent } from '@mastra/core/agent'
import { createDurableAgent } from '@mastra/core/agent/durable'
import { createTool } from '@mastra/core/tools'
import { LibSQLStore } from '@mastra/libsql'
import { Memory } from '@mastra/memory'
import { z } from 'zod'
import { trial } from '../../measure.mjs'
import { bareModel } from '../../model.mjs'
import { DESCRIPTION, INSTRUCTIONS, nextTurn, readPage, TASK } from '../workload.mjs'

export async function open() {
  const { database, durable, size } = trial
  const maxSteps = size + 1
  const inputSchema = z.object({ number: z.number() })
  const agent = new Agent({
    id: 'reader',
    name: 'reader',
    instructions: INSTRUCTIONS,
    model: bareModel((prompt) => nextTurn(prompt.length)),
    tools: { page: createTool({ id: 'page', description: DESCRIPTION, inputSchema, execute: readPage }) },
    memory: new Memory(),
  })
  const storage = new LibSQLStore({ id: 'bench', url: `file:${database}` })
  const reader = new Mastra({
    agents: {
      reader: durable ? createDurableAgent({ agent, maxSteps, storageVersion: 2, cache: false }) : agent,
    },
    recovery: { durableAgents: durable ? 'auto' : 'off' },
    storage,
    logger: false,
  }).getAgent('reader')
  await storage.init()

  return {
    async run(id) {
      const memory = { thread: id, resource: 'bench' }
      return (await reader.generate(TASK, { runId: id, memory, maxSteps })).text
    },
    // `force` spares it the 15 s that the dead process's claim takes to lapse.
    resume: async (id) => (await reader.recover(id, { force: true })).output.text,
    close: () => storage.close(),
  }
}
