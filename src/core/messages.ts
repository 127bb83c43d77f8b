import type { LanguageModelV3Message } from '@ai-sdk/provider'

/** History is kept in the AI SDK's V3 prompt format, and holds JSON only. */
export type Message = LanguageModelV3Message

/** One part of a model's reply, ready to be sent back, provider fields included. */
export type ReplyPart = Extract<Message, { role: 'assistant' }>['content'][number]

export interface Tokens {
  /** Every input token, cached or not. */
  input: number
  output: number
  /** The part of `input` that the provider read from its prompt cache. */
  cached?: number
  /** The part of `input` that it wrote to that cache, where that has a price of its own. */
  stored?: number
}

export function userMessage(text: string): Message {
  return { role: 'user', content: [{ type: 'text', text }] }
}

/** OpenAI's models mark their remarks along the way, which are no part of the answer. */
const isRemark = ({ providerOptions }: ReplyPart) =>
  (providerOptions?.openai ?? providerOptions?.azure)?.phase === 'commentary'

export function replyText(content: readonly ReplyPart[]): string {
  return content.map((part) => (part.type === 'text' && !isRemark(part) ? part.text : '')).join('')
}
