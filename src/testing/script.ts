import { setTimeout as sleep } from 'node:timers/promises'
import type { LanguageModelV3FinishReason, LanguageModelV3FunctionTool } from '@ai-sdk/provider'
import { PawlError } from '../core/errors.ts'
import type { Message, Tokens } from '../core/messages.ts'

export interface ScriptedCall {
  name: string
  /** A string is sent as it is, so that a script can send broken JSON. */
  input?: unknown
  id?: string
}

export interface ScriptedReply {
  text?: string
  reasoning?: string
  calls?: ScriptedCall[]
  /** By default `tool-calls` when there are calls, and `stop` otherwise. */
  finish?: LanguageModelV3FinishReason['unified']
  usage?: Partial<Tokens>
  /** Milliseconds to wait before replying. */
  delay?: number
}

/** A final text, a reply in full, or an error to fail with. */
export type Turn = string | ScriptedReply | Error

export interface ScriptedRequest {
  prompt: Message[]
  tools: LanguageModelV3FunctionTool[]
  /** The text of the system message that opens the prompt, if one does. */
  system: string
  /** The number of assistant messages in the prompt. */
  step: number
}

/** An array is indexed by `step`, so a run that resumes in a new process picks up at the right turn. */
export type Script<T = Turn, R = ScriptedRequest> = readonly T[] | ((request: R) => T | Promise<T>)

export function turnOf<T, R extends ScriptedRequest>(script: Script<T, R>, request: R): T | Promise<T> {
  if (typeof script === 'function') return script(request)
  const turn = script[request.step]
  if (turn !== undefined) return turn
  throw new PawlError(
    'script_exhausted',
    `The model was asked for turn ${request.step + 1}, but its script has ${script.length}.`,
    { hint: 'Add a turn to the script, or start a run on a real model with --model.' },
  )
}

export function pause(delay: number, signal: AbortSignal | undefined): Promise<void> {
  return sleep(delay, undefined, { signal })
}

/** A turn with every default filled in. */
export function replyOf(turn: string | ScriptedReply, step: number) {
  const reply = typeof turn === 'string' ? { text: turn } : turn
  const calls = (reply.calls ?? []).map(({ name, input = {}, id }, index) => ({
    id: id ?? `call_${step}_${index}`,
    name,
    input: typeof input === 'string' ? input : JSON.stringify(input),
  }))
  return {
    text: reply.text,
    reasoning: reply.reasoning,
    calls,
    finish: reply.finish ?? (calls.length ? 'tool-calls' : 'stop'),
    usage: { input: 10, output: 5, ...reply.usage },
  }
}

/**
 * Returns a function that reads a prompt as a script sees it, and refuses one that a provider would.
 * Messages are immutable, so it looks only at those after the last reply it has already seen.
 */
export function promptReader() {
  const seen = new WeakMap<Message, { index: number; step: number }>()
  return (prompt: Message[], tools: LanguageModelV3FunctionTool[] = []): ScriptedRequest => {
    let step = 0
    let last = -1
    const results = new Set<string>()
    for (let index = prompt.length - 1; index >= 0; index--) {
      const message = prompt[index] as Message
      if (message.role === 'tool') {
        for (const part of message.content) if (part.type === 'tool-result') results.add(part.toolCallId)
        continue
      }
      if (message.role === 'assistant') {
        for (const part of message.content) {
          if (part.type === 'tool-call' && !results.delete(part.toolCallId)) {
            throw unsendable(`the call ${part.toolCallId} has no result`)
          }
        }
      }
      if (results.size) break
      if (message.role !== 'assistant') continue
      if (last < 0) last = index
      const known = seen.get(message)
      step += known?.index === index ? known.step : 1
      if (known?.index === index) break
    }
    if (results.size) throw unsendable(`the result ${[...results][0]} has no call`)
    if (last >= 0) seen.set(prompt[last] as Message, { index: last, step })
    return { prompt, tools, system: prompt[0]?.role === 'system' ? prompt[0].content : '', step }
  }
}

function unsendable(reason: string): PawlError {
  return new PawlError('model_rejected', `A provider would refuse this history: ${reason}.`)
}
