import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { PawlError } from '../core/errors.ts'

type Stream = ReadableStream<LanguageModelV3StreamPart>

/** A V3 model object that only streams. */
export function streamModel(
  provider: string,
  modelId: string,
  answer: (options: LanguageModelV3CallOptions) => Promise<Stream>,
): LanguageModelV3 {
  return {
    specificationVersion: 'v3',
    provider,
    modelId,
    supportedUrls: {},
    async doGenerate() {
      throw new PawlError('model_rejected', `The model ${provider}/${modelId} only streams.`)
    },
    doStream: async (options) => ({ stream: await answer(options) }),
  }
}

export function streamOf(parts: LanguageModelV3StreamPart[]): Stream {
  return new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(part)
      controller.close()
    },
  })
}
