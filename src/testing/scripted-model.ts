import type {
  LanguageModelV3,
  LanguageModelV3FunctionTool,
  LanguageModelV3StreamPart,
} from '@ai-sdk/provider'
import { PawlError } from '../core/errors.ts'
import { pause, promptReader, replyOf, type Script, type ScriptedRequest, turnOf } from './script.ts'
import { streamModel, streamOf } from './stream-model.ts'

export interface ScriptedModel extends LanguageModelV3 {
  readonly requests: ScriptedRequest[]
  /** Throws unless every turn of an array script was asked for, and no more. */
  assertDone(): void
}

/** `record: false` leaves `requests` empty, for runs so long that keeping each prompt would cost memory. */
export function scriptedModel(script: Script, { modelId = 'script', record = true } = {}): ScriptedModel {
  const read = promptReader()
  const requests: ScriptedRequest[] = []
  let reached = 0

  const model = streamModel('pawl-scripted', modelId, async (options) => {
    const request = read(options.prompt, options.tools as LanguageModelV3FunctionTool[] | undefined)
    if (record) requests.push(request)
    reached = Math.max(reached, request.step + 1)
    const turn = await turnOf(script, request)
    if (turn instanceof Error) throw turn
    if (typeof turn !== 'string' && turn.delay) await pause(turn.delay, options.abortSignal)
    return streamOf(partsOf(replyOf(turn, request.step)))
  })

  function assertDone() {
    if (typeof script === 'function' || reached === script.length) return
    throw new PawlError(
      'script_mismatch',
      `The script has ${script.length} turns, but the model was asked for ${reached}.`,
    )
  }

  return { ...model, requests, assertDone }
}

function partsOf({ text, reasoning, calls, finish, usage }: ReturnType<typeof replyOf>) {
  const parts: LanguageModelV3StreamPart[] = []
  const block = (id: 'text' | 'reasoning', delta: string) =>
    parts.push({ type: `${id}-start`, id }, { type: `${id}-delta`, id, delta }, { type: `${id}-end`, id })
  if (reasoning) block('reasoning', reasoning)
  if (text) block('text', text)
  for (const { id, name, input } of calls)
    parts.push({ type: 'tool-call', toolCallId: id, toolName: name, input })
  parts.push({
    type: 'finish',
    finishReason: { unified: finish, raw: finish },
    usage: {
      inputTokens: { total: usage.input, noCache: undefined, cacheRead: usage.cached, cacheWrite: undefined },
      outputTokens: { total: usage.output, text: undefined, reasoning: undefined },
    },
  })
  return parts
}
