// It stores nothing: no session is given. Tracing is off, and the model is called without streaming.
import { Agent, Runner, tool, Usage } from '@openai/agents'
import { z } from 'zod'
import { trial } from '../../measure.mjs'
import { DESCRIPTION, INSTRUCTIONS, nextTurn, readPage, TASK } from '../workload.mjs'

async function getResponse({ input }) {
  const turn = nextTurn(input.length)
  const output =
    typeof turn === 'string'
      ? [
          {
            type: 'message',
            role: 'assistant',
            status: 'completed',
            content: [{ type: 'output_text', text: turn }],
          },
        ]
      : turn.map(([name, args]) => ({
          type: 'function_call',
          callId: `call_${input.length}`,
          name,
          arguments: JSON.stringify(args),
        }))
  return { output, usage: new Usage({ requests: 1, inputTokens: 10, outputTokens: 5, totalTokens: 15 }) }
}

export function open() {
  const parameters = z.object({ number: z.number() })
  const agent = new Agent({
    name: 'reader',
    instructions: INSTRUCTIONS,
    model: { getResponse },
    tools: [tool({ name: 'page', description: DESCRIPTION, parameters, execute: readPage })],
  })
  const runner = new Runner({ tracingDisabled: true })
  return { run: async () => (await runner.run(agent, TASK, { maxTurns: trial.size + 1 })).finalOutput }
}
