import type { Attributes } from '@opentelemetry/api'
import { type Json, textOf } from '../core/json.ts'
import type { Message } from '../core/messages.ts'
import { type Call, candidateIn, type RunState } from '../core/state.ts'
import type { Reply } from '../models/types.ts'
import type { Activity } from './observer.ts'

/** A span in the GenAI conventions. `content` is recorded only on request. */
export interface Description {
  attributes: Attributes
  content?: () => Attributes
  /** A code, and never a message: those quote content. */
  error?: string
}

const PROVIDERS: Record<string, string> = { google: 'gcp.gemini' }
const FINISH_REASONS = { complete: 'stop', length: 'length', refused: 'content_filter' }

function modelOf(state: RunState, key: string): Attributes {
  const { name = '', via } = state.snapshot.models[key] ?? {}
  // On a server of the user's own, a slash is only part of the model's name.
  const [, provider = 'openai', model = name] =
    (via !== 'endpoint' && /^([^/.]+)[^/]*\/(.+)$/.exec(name)) || []
  return { 'gen_ai.provider.name': PROVIDERS[provider] ?? provider, 'gen_ai.request.model': model }
}

export function opening(state: RunState, activity: Activity): Description & { name: string } {
  const { trace } = activity
  const operation = (
    name: string,
    subject: unknown,
    attributes: Attributes,
    content?: Description['content'],
  ) => ({
    name: `${name} ${subject}`,
    attributes: { 'gen_ai.operation.name': name, ...attributes },
    content,
  })
  switch (activity.kind) {
    case 'agent':
      return operation('invoke_agent', trace.role, {
        'gen_ai.agent.name': trace.role,
        ...modelOf(state, `role:${trace.role}`),
      })
    case 'chat': {
      const { prompt, settings } = activity.request
      const model = modelOf(state, activity.model)
      const attributes = {
        ...model,
        'gen_ai.request.temperature': settings?.temperature,
        'gen_ai.request.max_tokens': settings?.maxOutputTokens,
      }
      return operation('chat', model['gen_ai.request.model'], attributes, () => ({
        'gen_ai.input.messages': JSON.stringify(prompt.map(messageOf)),
      }))
    }
    case 'tool': {
      const { id, name, input } = activity.operation
      const attributes = {
        'gen_ai.tool.name': name,
        'gen_ai.tool.call.id': id,
        'gen_ai.tool.type': 'function',
      }
      return operation('execute_tool', name, attributes, () => ({
        'gen_ai.tool.call.arguments': textOf(input),
      }))
    }
    case 'validation':
      return { name: 'validate', attributes: { 'pawl.candidate': trace.report?.selected } }
    case 'adoption':
      return { name: 'adopt', attributes: { 'pawl.operation.id': activity.operation.id } }
  }
}

export function closing(state: RunState, activity: Activity, result: unknown): Description {
  const { trace } = activity
  switch (activity.kind) {
    case 'agent':
      return { attributes: {}, error: trace.failure?.code }
    case 'chat':
      return result ? replied(result as Reply) : { attributes: {} }
    case 'validation': {
      const results =
        (trace.report && candidateIn(state, trace.report.selected).validations.at(-1)?.results) || []
      const faults = results.filter(({ verdict }) => verdict === 'fail' || verdict === 'error')
      return {
        attributes: { 'pawl.passed': trace.passed, 'pawl.failed_rules': faults.map((it) => it.rule_id) },
      }
    }
    default: {
      const { outcome, pending } = activity.operation as Call
      return {
        attributes: { 'pawl.pending': pending?.kind },
        content: () => (outcome?.ok ? { 'gen_ai.tool.call.result': textOf(outcome.value) } : {}),
        error: outcome?.ok === false ? 'tool_error' : undefined,
      }
    }
  }
}

function replied({ tokens, finish, content }: Reply): Description {
  const calling = finish === 'complete' && content.some((part) => part.type === 'tool-call')
  const finish_reason = calling ? 'tool_call' : FINISH_REASONS[finish]
  return {
    attributes: {
      'gen_ai.usage.input_tokens': tokens.input,
      'gen_ai.usage.output_tokens': tokens.output,
      'gen_ai.usage.cache_read.input_tokens': tokens.cached,
      'gen_ai.response.finish_reasons': [finish_reason],
    },
    content: () => ({
      'gen_ai.output.messages': JSON.stringify([
        { ...messageOf({ role: 'assistant', content }), finish_reason },
      ]),
    }),
  }
}

function messageOf({ role, content }: Message) {
  const parts = typeof content === 'string' ? [{ type: 'text' as const, text: content }] : content
  return {
    role,
    parts: parts.map((part) => {
      if ('text' in part) return { type: part.type, content: part.text }
      if (part.type === 'tool-call')
        return { type: 'tool_call', id: part.toolCallId, name: part.toolName, arguments: part.input }
      if (part.type !== 'tool-result') return { type: part.type }
      return {
        type: 'tool_call_response',
        id: part.toolCallId,
        response: (part.output as { value?: Json }).value,
      }
    }),
  }
}
