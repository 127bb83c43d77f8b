import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider'
import type { Message, ReplyPart } from '../core/messages.ts'
import type { replyOf } from './script.ts'

interface ChatMessage {
  role: string
  content?: string | { text?: string }[] | null
  reasoning_content?: string
  tool_calls?: { id: string; function: { name: string; arguments: string } }[]
  tool_call_id?: string
}

/** The body of a chat completions request. */
export interface ChatBody {
  model: string
  messages: ChatMessage[]
  tools?: { function: { name: string; description?: string; parameters: object } }[]
  stream?: boolean
  stream_options?: { include_usage?: boolean }
  [field: string]: unknown
}

export function toolsOf({ tools = [] }: ChatBody): LanguageModelV3FunctionTool[] {
  return tools.map(({ function: { parameters, ...tool } }) => ({
    type: 'function',
    ...tool,
    inputSchema: parameters,
  }))
}

export function promptOf({ messages }: ChatBody): Message[] {
  const toolNames = new Map<string, string>()
  return messages.map(({ role, content, reasoning_content, tool_calls = [], tool_call_id = '' }): Message => {
    const text = Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '')
    if (role === 'system' || role === 'developer') return { role: 'system', content: text }
    if (role === 'user') return { role, content: [{ type: 'text', text }] }
    if (role === 'tool') {
      const call = { toolCallId: tool_call_id, toolName: toolNames.get(tool_call_id) ?? '' }
      return { role, content: [{ type: 'tool-result', ...call, output: { type: 'text', value: text } }] }
    }
    const parts: ReplyPart[] = []
    if (reasoning_content) parts.push({ type: 'reasoning', text: reasoning_content })
    if (text) parts.push({ type: 'text', text })
    for (const { id, function: call } of tool_calls) {
      toolNames.set(id, call.name)
      parts.push({
        type: 'tool-call',
        toolCallId: id,
        toolName: call.name,
        input: JSON.parse(call.arguments),
      })
    }
    return { role: 'assistant', content: parts }
  })
}

/** A reply as server-sent events: those that carry it, and those that end it. */
export function eventsOf(reply: ReturnType<typeof replyOf>, { model, stream_options }: ChatBody) {
  const event = (fields: object) =>
    `data: ${JSON.stringify({ id: 'chatcmpl-scripted', object: 'chat.completion.chunk', created: 0, model, ...fields })}\n\n`
  const choice = (delta: object, finish_reason: string | null = null) =>
    event({ choices: [{ index: 0, delta, finish_reason }] })

  const body = [
    choice({ role: 'assistant' }),
    ...pieces(reply.reasoning).map((piece) => choice({ reasoning_content: piece })),
    ...pieces(reply.text).map((piece) => choice({ content: piece })),
    ...reply.calls.flatMap(({ id, name, input }, index) => [
      choice({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
      ...pieces(input).map((piece) => choice({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ]
  const { input, output, cached = 0 } = reply.usage
  const usage = {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
  }
  const ending = [
    choice({}, reply.finish.replace('-', '_')),
    stream_options?.include_usage ? event({ choices: [], usage }) : '',
    'data: [DONE]\n\n',
  ]
  return { body: body.join(''), ending: ending.join('') }
}

/** A few pieces, so that a client must join them, but not so many that a long text is slow. */
function pieces(text = ''): string[] {
  const size = Math.min(65_536, Math.max(8, Math.ceil(text.length / 4)))
  return text.match(new RegExp(`[^]{1,${size}}`, 'gu')) ?? []
}
