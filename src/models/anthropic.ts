import type { Message } from '../core/messages.ts'

/** A prompt as Anthropic wants it, in a copy. */
export const anthropicPrompt = (prompt: Message[]) => withBreakpoints(withSoundIds(prompt))

/** A run that began on another model may hold call ids that repeat or have a dot, and Anthropic refuses both. */
function withSoundIds(prompt: Message[]): Message[] {
  const used = new Set<string>()
  const sentAs = new Map<string, string>()

  function sound<Part extends object>(part: Part): Part {
    if (!('toolCallId' in part) || typeof part.toolCallId !== 'string') return part
    const given = part.toolCallId
    if ('input' in part) {
      let id = given.replace(/[^\w-]/g, '_')
      while (used.has(id)) id = `${id}_${used.size}`
      used.add(id)
      sentAs.set(given, id)
    }
    return { ...part, toolCallId: sentAs.get(given) ?? given }
  }

  return prompt.map((message) =>
    message.role === 'system' ? message : ({ ...message, content: message.content.map(sound) } as Message),
  )
}

/**
 * Anthropic caches only up to marked messages, and looks at most 20 blocks behind a mark. So we mark
 * the system message, which runs share; the end, for the next request; and the end of the last
 * request, which a reply with many calls would put out of sight.
 */
function withBreakpoints(prompt: Message[]): Message[] {
  const marked = prompt.slice()
  const lastReply = prompt.findLastIndex((message) => message.role === 'assistant')
  for (const index of [prompt[0]?.role === 'system' ? 0 : -1, lastReply - 1, prompt.length - 1]) {
    const message = prompt[index]
    if (!message) continue
    const anthropic = { cacheControl: { type: 'ephemeral' }, ...message.providerOptions?.anthropic }
    marked[index] = { ...message, providerOptions: { ...message.providerOptions, anthropic } }
  }
  return marked
}
