import { type Message, replyText, userMessage } from '../core/messages.ts'
import { experienceOf } from '../improve/improve.ts'
import type { ModelReply } from '../improve/propose.ts'
import type { ProposePrompt, Tried } from '../improve/propose-prompt.ts'
import type { Model } from '../models/types.ts'
import type { Store } from '../store/store.ts'
import { reportsOf } from './activity.ts'

export async function askProposer(
  model: Model,
  ask: ProposePrompt,
  signal: AbortSignal,
): Promise<ModelReply> {
  const prompt: Message[] = [{ role: 'system', content: ask.system }, userMessage(ask.prompt)]
  const { content, finish, tokens } = await model.ask(
    { prompt, settings: { maxOutputTokens: ask.maxTokens } },
    signal,
  )
  return {
    text: replyText(content),
    complete: finish === 'complete',
    tokens: tokens.input + tokens.output || undefined,
  }
}

/** What this app's races have settled, oldest first. */
export async function experience(store: Store, app: string): Promise<Tried[]> {
  return (await reportsOf(store, app)).flatMap(({ report }) => (report ? experienceOf(report) : []))
}
