import { PawlError } from '../core/errors.ts'
import { callOptions } from './call-options.ts'
import { explainer } from './failure.ts'
import { type Connected, namedModel } from './providers.ts'
import { type RetryOptions, retrying } from './retry.ts'
import { streamer } from './stream.ts'
import type { Environment, Model, ModelSource } from './types.ts'

export interface ResolveOptions {
  /** An OpenAI-compatible server, to which a model's name is sent as typed. */
  baseUrl?: string
  env: Environment
  retry?: RetryOptions & {
    /** Milliseconds of silence after which a request is given up and sent again. */
    idleTimeout?: number
  }
  now?: () => number
  random?: () => number
}

export function modelName(source: ModelSource): string {
  return typeof source === 'string' ? source : `${source.provider}/${source.modelId}`
}

export async function resolveModel(source: ModelSource, options: ResolveOptions): Promise<Model> {
  const { env, retry = {}, now = Date.now, random = Math.random } = options
  const { model, keyVariable, checkAnswered } = await modelObject(source, options)
  const name = modelName(source)
  const optionsFor = callOptions(model)
  const stream = streamer(model, retry.idleTimeout)
  const explain = explainer({ name, model, keyVariable, env, now })
  const ask = retrying((request, signal, watch) => stream(optionsFor(request), signal, watch), {
    ...retry,
    explain,
    random,
  })
  if (!checkAnswered) return { name, ask }
  return {
    name,
    async ask(request, signal, watch) {
      const reply = await ask(request, signal, watch)
      await checkAnswered(request)
      return reply
    },
  }
}

export async function modelObject(
  source: ModelSource,
  { baseUrl, env }: Pick<ResolveOptions, 'baseUrl' | 'env'>,
): Promise<Connected> {
  if (typeof source === 'string') return namedModel(source, baseUrl, env)
  if (typeof source?.doStream !== 'function') {
    throw new PawlError('unknown_model', 'The model is neither a name nor an AI SDK language model object.')
  }
  const version: string = source.specificationVersion
  if (version !== 'v3' && version !== 'v4') {
    throw new PawlError(
      'unknown_model',
      `The model ${modelName(source)} follows AI SDK specification ${version}; Pawl takes v3 and v4.`,
      { hint: 'Use the release of its provider package that goes with AI SDK 6 or 7.' },
    )
  }
  return { model: source }
}
