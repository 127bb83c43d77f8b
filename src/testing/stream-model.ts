import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { PawlError } from '../core/errors.ts'

/** A V3 model object that streams the parts that `answer` gives. */
export function streamModel(
  provider: string,
  modelId: string,
  answer: (options: LanguageModelV3CallOptions) => Promise<LanguageModelV3StreamPart[]>,
): LanguageModelV3 {
  return {
    specificationVersion: 'v3',
    provider,
    modelId,
    supportedUrls: {},
    async doGenerate() {
      throw new PawlError('model_rejected', `The model ${provider}/${modelId} only streams.`)
    },
    async doStream(options) {
      const parts = await answer(options)
      const stream = new ReadableStream<LanguageModelV3StreamPart>({
        start(controller) {
          for (const part of parts) controller.enqueue(part)
          controller.close()
        },
      })
      return { stream }
    },
  }
}
