import { randomUUID } from 'node:crypto'
import { setMaxListeners } from 'node:events'
import { Context } from '@deepseek-ai/cordis'
import agents from '@deepseek-ai/dsh-agent'
import agentLoop from '@deepseek-ai/dsh-agent-loop'
import llm, { LlmAdapter } from '@deepseek-ai/dsh-llm'
import sessions from '@deepseek-ai/dsh-session'
import systemPrompt from '@deepseek-ai/dsh-system-prompt'
import tools from '@deepseek-ai/dsh-tools'
import { userMessage } from '../src/rollout/dsh.ts'

// dsh's loop uses this, and Node 20 lacks it.
Promise.withResolvers ??= () => {
  const parts = {}
  const promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }))
  return { promise, ...parts }
}

// dsh adds a listener to one signal for each live agent, and some tests keep twenty.
setMaxListeners(50)

export type Reply = { text: string } | { call: string; input?: object; id?: string } | { error: string }

function* chunksOf(reply: Reply, request) {
  if ('error' in reply) {
    yield { type: 'finish', reason: { kind: 'error', failure: { code: reply.error, message: 'No.' } } }
    return
  }
  const block =
    'text' in reply
      ? { type: 'text', text: reply.text }
      : {
          type: 'tool-call',
          id: reply.id ?? randomUUID(),
          name: reply.call,
          arguments: JSON.stringify(reply.input) ?? '',
        }
  yield { type: 'block-start', index: 0, blockType: block.type }
  if ('text' in reply) yield { type: 'text-delta', index: 0, text: reply.text }
  yield { type: 'block-end', index: 0, block }
  const inputTokens = 1000 + Math.ceil((request.system?.length ?? 0) / 4) + 20 * request.messages.length
  yield { type: 'usage', usage: { inputTokens, outputTokens: 10 } }
  yield { type: 'finish', reason: { kind: 'text' in reply ? 'stop' : 'tool-calls' } }
}

/** dsh's own agent loop in this process, on a stand-in model. */
export async function startLoop(model: (request) => Reply | Promise<Reply>) {
  const ctx = new Context()
  for (const plugin of [llm, sessions]) await ctx.plugin(plugin, {})
  await ctx.plugin(systemPrompt, { persona: 'You are a clerk.' })
  for (const plugin of [tools, agents]) await ctx.plugin(plugin, {})
  await ctx.plugin(agentLoop, { agents: [] })
  class StandIn extends LlmAdapter {
    async *stream(request) {
      yield* chunksOf(await model(request), request)
    }
  }
  ctx.llm.registerAdapter(['stand-in'], new StandIn())

  return {
    ctx,
    addTool(name: string, execute: (input) => unknown) {
      const output = { schema: {}, render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }] }
      const parameters = { type: 'object' }
      ctx.tools.register({
        name,
        description: name,
        parameters,
        output,
        execute: async (input) => execute(input),
      })
    },
    async createAgent(meta = {}) {
      const agentOptions = { provider: 'stand-in', model: 'small' }
      return (await ctx.agents.create({ sessionId: `user-${randomUUID()}`, meta, agentOptions })).agent
    },
  }
}

/** Runs one turn, and says how it ended and what the agent said last. */
export async function turn(agent, task: string) {
  agent.followup(userMessage(task))
  await agent.whenIdle()
  const last = (type: string) => agent.session.events.findLast((event) => event.type === type)?.data
  return { end: last('turn/end').reason.kind, text: last('assistant/message')?.message.content[0]?.text }
}
