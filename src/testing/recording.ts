import { appendFileSync, mkdirSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip } from '../core/json.ts'
import type { Message } from '../core/messages.ts'
import { callOptions } from '../models/call-options.ts'
import { modelName, modelObject, type ResolveOptions } from '../models/resolve.ts'
import { redactorFor } from '../models/secrets.ts'
import type { ModelRequest, ModelSource } from '../models/types.ts'
import { fileText } from '../models/v4.ts'
import { streamModel, streamOf } from './stream-model.ts'

/** One line of a recording. */
interface Exchange extends ModelRequest {
  model: string
  id: string
  /** The `id` of an earlier exchange whose prompt this one continues; `prompt` then holds only the rest. */
  after?: string
  parts: LanguageModelV3StreamPart[]
}

const PROVIDER = 'pawl-recorded'

/** Wraps a model, and appends each of its finished exchanges to `file`, a line of JSON each. */
export function recordModel(
  source: ModelSource,
  file: string,
  { baseUrl, env = process.env }: Partial<Pick<ResolveOptions, 'baseUrl' | 'env'>> = {},
): LanguageModelV3 {
  const name = modelName(source)
  const recorded = new Set<string>()

  const recorder = streamModel(PROVIDER, name, async (options) => {
    const { model } = await modelObject(source, { baseUrl, env })
    // Where the redactor of errors will find the model's key.
    Object.assign(recorder, { model })
    const redact = await redactorFor(model, env)
    const request = requestOf(options)
    const sent = { ...callOptions(model)(request), abortSignal: options.abortSignal }
    const { stream } = await model.doStream(sent as never)

    const parts: LanguageModelV3StreamPart[] = []
    return stream.pipeThrough(
      new TransformStream({
        transform(part, controller) {
          keep(parts, part as LanguageModelV3StreamPart)
          controller.enqueue(part as LanguageModelV3StreamPart)
        },
        flush() {
          if (parts.at(-1)?.type !== 'finish' || parts.some((part) => part.type === 'error')) return
          let id = ''
          const ids = request.prompt.map((message) => {
            id = hashOf([id, message]).slice(-16)
            return id
          })
          const shared = ids.findLastIndex((prefix) => recorded.has(prefix))
          const prompt = request.prompt.slice(shared + 1)
          const exchange: Exchange = { model: name, id, after: ids[shared], ...request, prompt, parts }
          mkdirSync(dirname(file), { recursive: true })
          appendFileSync(file, `${redact(JSON.stringify(exchange))}\n`)
          recorded.add(id)
        },
      }),
    )
  })
  return recorder
}

/** Keeps what a reply is built from, with each run of deltas as one. */
function keep(parts: LanguageModelV3StreamPart[], part: LanguageModelV3StreamPart): void {
  if (/^(stream-start|response-metadata|raw|ping|tool-input-delta)$/.test(part.type)) return
  const last = parts.at(-1)
  if ('delta' in part && last?.type === part.type && last.id === part.id && !part.providerMetadata) {
    last.delta += part.delta
  } else parts.push('data' in part ? { ...part, data: fileText(part.data) } : { ...part })
}

/** A model that answers each request with the reply recorded for that same request, and refuses any other. */
export function replayModel(file: string): LanguageModelV3 {
  const exchanges = readRecording(file)
  const used = new Set<Exchange>()
  return streamModel(PROVIDER, exchanges[0]?.model ?? 'nothing', async (options) => {
    const request = requestOf(options)
    const matches = exchanges.filter((exchange) => !differenceOf(exchange, request))
    const match = matches.find((exchange) => !used.has(exchange)) ?? matches.at(-1)
    if (!match) throw diverged(file, exchanges, request)
    used.add(match)
    return streamOf(match.parts)
  })
}

function readRecording(file: string): Exchange[] {
  const prompts = new Map<string | undefined, Message[]>()
  try {
    const lines = readFileSync(file, 'utf8').split('\n')
    return lines
      .map((line) => line.trim())
      .filter(Boolean)
      .map((line) => {
        const exchange: Exchange = JSON.parse(line)
        const prompt = [...(prompts.get(exchange.after) ?? []), ...exchange.prompt]
        prompts.set(exchange.id, prompt)
        return { ...exchange, prompt }
      })
  } catch (cause) {
    throw new PawlError('invalid_recording', `Can't read the recording ${file}: ${messageOf(cause)}`, {
      cause,
    })
  }
}

/** The request as JSON holds it, so that it compares equal to itself when read back. */
function requestOf({
  prompt,
  tools = [],
  abortSignal,
  headers,
  ...settings
}: LanguageModelV3CallOptions): ModelRequest {
  return JSON.parse(JSON.stringify({ prompt, tools, settings }))
}

/** The first place at which two requests differ. A greater `depth` means that they agree for longer. */
function differenceOf(recorded: ModelRequest, asked: ModelRequest) {
  const length = Math.max(recorded.prompt.length, asked.prompt.length)
  for (let depth = 0; depth < length; depth++) {
    const [was, is] = [recorded.prompt[depth], asked.prompt[depth]]
    if (!isDeepStrictEqual(was, is))
      return { depth: was ? depth : depth - 0.5, place: `message ${depth + 1}`, was, is }
  }
  const place = (['tools', 'settings'] as const).find((key) => !isDeepStrictEqual(recorded[key], asked[key]))
  return place && { depth: length + 1, place: `its ${place}`, was: recorded[place], is: asked[place] }
}

function diverged(file: string, exchanges: Exchange[], request: ModelRequest): PawlError {
  const differences = exchanges.flatMap((exchange) => differenceOf(exchange, request) ?? [])
  const [nearest] = differences.sort((a, b) => b.depth - a.depth)
  const hint = 'If the change is meant, delete the file and record it again.'
  if (!nearest) return new PawlError('replay_diverged', `The recording ${file} is empty.`, { hint })

  const [was = 'nothing', is = 'nothing'] = [JSON.stringify(nearest.was), JSON.stringify(nearest.is)]
  let same = 0
  while (same < was.length && was[same] === is[same]) same++
  const excerpt = (text: string) => clip(same > 80 ? `…${text.slice(same - 60)}` : text, 200)
  const message = `The request differs from the recording ${file} at ${nearest.place}.`
  return new PawlError(
    'replay_diverged',
    `${message}\n  recorded: ${excerpt(was)}\n  asked:    ${excerpt(is)}`,
    { hint },
  )
}
