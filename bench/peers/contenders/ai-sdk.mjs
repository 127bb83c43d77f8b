// It stores nothing. `generate` is cheaper than `stream`, and V4 is its native model interface.
import { isStepCount, ToolLoopAgent, tool } from 'ai'
import { z } from 'zod'
import { trial } from '../../measure.mjs'
import { bareModel } from '../../model.mjs'
import { DESCRIPTION, INSTRUCTIONS, nextTurn, readPage, TASK } from '../workload.mjs'

export function open() {
  const inputSchema = z.object({ number: z.number() })
  const agent = new ToolLoopAgent({
    model: bareModel((prompt) => nextTurn(prompt.length), 'v4'),
    instructions: INSTRUCTIONS,
    tools: { page: tool({ description: DESCRIPTION, inputSchema, execute: readPage }) },
    stopWhen: isStepCount(trial.size + 1),
  })
  return { run: async () => (await agent.generate({ prompt: TASK })).text }
}
