import type { Context } from '@deepseek-ai/cordis'
import type { AgentOptions } from '@deepseek-ai/dsh-agent'
import { PawlError } from '../../../../src/core/errors.ts'
import type { CycleHost } from '../../../../src/improve/cycle/host.ts'
import type { ModelReply } from '../../../../src/improve/propose/propose.ts'
import { tokensOf, userMessage } from '../rollout/dsh.ts'

/** `proposeModel` is `provider/model`, or `model`. What it leaves out comes from the failing agent. */
export function proposer(ctx: Context, route: AgentOptions, proposeModel: string): CycleHost['ask'] {
  const slash = proposeModel.indexOf('/')
  const provider = proposeModel.slice(0, Math.max(0, slash)) || route.provider || ''
  const model = proposeModel.slice(slash + 1) || route.model || ''
  return async ({ system, prompt, maxTokens }, signal) => {
    const reply: ModelReply = { text: '', complete: false }
    const messages = [userMessage(prompt)]
    for await (const chunk of ctx.llm.stream({ provider, model, system, messages, maxTokens, signal })) {
      if (chunk.type === 'text-delta') reply.text += chunk.text
      if (chunk.type === 'usage') reply.tokens = (reply.tokens ?? 0) + tokensOf(chunk.usage)
      if (chunk.type !== 'finish') continue
      // dsh reports a failed request as a way of finishing. It does not throw.
      if ('failure' in chunk.reason) throw new PawlError('llm-error', chunk.reason.failure.message)
      reply.complete = chunk.reason.kind === 'stop'
    }
    return reply
  }
}
