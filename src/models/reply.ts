import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
  LanguageModelV3Usage,
  SharedV3ProviderMetadata,
} from '@ai-sdk/provider'
import { PawlError } from '../core/errors.ts'
import { checkSize } from '../core/json.ts'
import type { ReplyPart, Tokens } from '../core/messages.ts'
import { settleCalls } from './tool-calls.ts'
import type { Reply, Watch } from './types.ts'
import { fileText } from './v4.ts'

export type StreamPart =
  | LanguageModelV3StreamPart
  | { type: 'reasoning-file'; mediaType: string; data: string; providerMetadata?: SharedV3ProviderMetadata }
  | { type: 'custom'; kind: string; providerMetadata?: SharedV3ProviderMetadata }

type Block = Extract<ReplyPart, { type: 'text' | 'reasoning' }>

/** A reply as far as it has streamed. Its tool calls still hold their arguments as text. */
export interface Draft {
  content: ReplyPart[]
  open: Map<string, Block>
  /** Calls that were announced, less those that arrived. */
  callsOwed: number
  bytes: number
  /** Streamed arguments arrive again whole with their call, so they are counted apart. */
  argumentBytes: number
  end?: Extract<StreamPart, { type: 'finish' }>
}

export function emptyDraft(): Draft {
  return { content: [], open: new Map(), callsOwed: 0, bytes: 0, argumentBytes: 0 }
}

export function addPart(draft: Draft, part: StreamPart, watch: Watch | undefined): void {
  switch (part.type) {
    case 'text-start':
    case 'text-delta':
    case 'text-end':
    case 'reasoning-start':
    case 'reasoning-delta':
    case 'reasoning-end': {
      const type = part.type.startsWith('text') ? 'text' : 'reasoning'
      const key = type + part.id
      let block = draft.open.get(key)
      if (!block || part.type.endsWith('start')) {
        block = { type, text: '' } as Block
        draft.open.set(key, block)
        draft.content.push(block)
      }
      keepMetadata(draft, block, part.providerMetadata)
      if ('delta' in part && part.delta) {
        block.text += counted(draft, part.delta)
        watch?.({ type: `${type}.delta`, text: part.delta })
      }
      break
    }
    case 'tool-input-start':
      if (!part.providerExecuted) draft.callsOwed++
      break
    case 'tool-input-delta':
      draft.argumentBytes += Buffer.byteLength(part.delta)
      checkSize('model reply', draft.argumentBytes)
      break
    case 'tool-call':
      // What the provider ran by itself is not ours to run.
      if (!part.providerExecuted) addCall(draft, part)
      break
    case 'file':
    case 'reasoning-file':
    case 'custom': {
      const { providerMetadata, ...rest } = part
      const kept = (
        'data' in rest ? { ...rest, data: counted(draft, fileText(rest.data)) } : rest
      ) as ReplyPart
      keepMetadata(draft, kept, providerMetadata)
      draft.content.push(kept)
      break
    }
    case 'stream-start':
      // DeepSeek's package leaves a PDF out, and the model would answer as though it had read it.
      if (
        part.warnings?.some((it) => it.type === 'unsupported' && it.feature.startsWith('user message part'))
      ) {
        throw new PawlError('model_rejected', 'The model does not take one of the files in its prompt.', {
          hint: 'Use another model, or set context.files to false to give it only their names.',
        })
      }
      break
    case 'finish':
      draft.end = part
      break
    case 'error':
      throw part.error
  }
}

function addCall(draft: Draft, { toolCallId, toolName, input, providerMetadata }: LanguageModelV3ToolCall) {
  const text = typeof input === 'string' ? input : JSON.stringify(input ?? {})
  const call: ReplyPart = { type: 'tool-call', toolCallId, toolName, input: counted(draft, text) }
  // The OpenAI-compatible package files Gemini's signature under its own name, but looks for it under Google's.
  const thoughtSignature = providerMetadata?.compatible?.thoughtSignature
  keepMetadata(draft, call, thoughtSignature ? { google: { thoughtSignature } } : providerMetadata)
  draft.content.push(call)
  draft.callsOwed--
}

function keepMetadata(draft: Draft, part: ReplyPart, metadata: SharedV3ProviderMetadata | undefined): void {
  // Through JSON, so that what is sent back is the same before a restart as after it.
  if (metadata) part.providerOptions = JSON.parse(counted(draft, JSON.stringify(metadata)))
}

function counted(draft: Draft, text: string): string {
  draft.bytes += Buffer.byteLength(text)
  checkSize('model reply', draft.bytes)
  return text
}

/** Throws unless the stream ended properly. */
export function finishDraft({ content, callsOwed, end }: Draft): Reply {
  if (!end) throw new Error('The stream ended before the reply did.')
  const finish = finishOf(end.finishReason)
  const hasCalls = content.some((part) => part.type === 'tool-call')
  if (finish === 'complete' && (callsOwed > 0 || (!hasCalls && end.finishReason.unified === 'tool-calls'))) {
    throw new Error('The reply announced a tool call that never arrived.')
  }
  const reply: Reply = { finish, content: withoutBlanks(content), tokens: tokensOf(end.usage) }
  const rejected = hasCalls && settleCalls(content, finish)
  if (rejected) reply.rejected = rejected
  return reply
}

/** How some OpenAI-compatible servers say `stop`. */
const OTHER_STOPS = /^(stop|eos|eos_token|end_turn|stop_sequence)$/i

function finishOf({ unified, raw }: LanguageModelV3FinishReason): Reply['finish'] {
  // Anthropic's package calls a turn that was paused part way a `stop`.
  if (raw === 'pause_turn') return 'length'
  if (unified === 'stop' || unified === 'tool-calls') return 'complete'
  if (unified === 'length') return 'length'
  if (unified === 'content-filter') return 'refused'
  if (unified === 'other' && raw && OTHER_STOPS.test(raw)) return 'complete'
  throw new Error(`The stream ended before the reply did${raw ? `, with the reason "${raw}"` : ''}.`)
}

/** Providers refuse a blank text block in history. White space between two texts is part of the answer. */
function withoutBlanks(content: ReplyPart[]): ReplyPart[] {
  const hasWords = content.some((part) => part.type === 'text' && /\S/.test(part.text))
  return content.filter((part) => {
    if (part.providerOptions || (part.type !== 'text' && part.type !== 'reasoning')) return true
    return part.text !== '' && (hasWords || part.type === 'reasoning')
  })
}

function tokensOf(usage: LanguageModelV3Usage | undefined): Tokens {
  const tokens: Tokens = {
    input: count(usage?.inputTokens?.total),
    output: count(usage?.outputTokens?.total),
  }
  const cached = count(usage?.inputTokens?.cacheRead)
  if (cached) tokens.cached = cached
  const stored = count(usage?.inputTokens?.cacheWrite)
  if (stored) tokens.stored = stored
  return tokens
}

/** Limits are enforced on sums of these, and one NaN or negative would switch them off. */
function count(tokens: number | undefined): number {
  return Number.isFinite(tokens) ? Math.max(0, tokens as number) : 0
}
