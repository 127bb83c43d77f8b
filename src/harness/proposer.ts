import { type Message, replyText, userMessage } from '../core/messages.ts'
import type { ProposePrompt } from '../improve/propose/prompt.ts'
import type { ModelReply } from '../improve/propose/propose.ts'
import type { Model } from '../models/types.ts'

export async function askProposer(
  model: Model,
  ask: ProposePrompt,
  signal: AbortSignal = new AbortController().signal,
): Promise<ModelReply> {
  const prompt: Message[] = [{ role: 'system', content: ask.system }, userMessage(ask.prompt)]
  const { content, finish, tokens } = await model.ask(
    { prompt, schema: ask.schema, settings: { maxOutputTokens: ask.maxTokens } },
    signal,
  )
  return {
    text: replyText(content),
    complete: finish === 'complete',
    tokens: tokens.input + tokens.output || undefined,
  }
}
