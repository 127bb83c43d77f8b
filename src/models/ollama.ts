import type { MetadataExtractor } from '@ai-sdk/openai-compatible'
import { PawlError } from '../core/errors.ts'
import { estimate } from '../core/estimate.ts'
import type { ModelRequest } from './types.ts'

/**
 * Ollama answers a prompt that is over its window, having dropped the oldest messages, the task first. So once
 * a server has shown itself to be Ollama, we ask it for the window, and make the refusal that it does not.
 */
export function ollamaGuard(name: string, baseUrl: string, apiKey: string | undefined) {
  let isOllama = false
  let window: number | undefined

  const metadataExtractor: MetadataExtractor = {
    extractMetadata: async () => undefined,
    createStreamExtractor: () => ({
      processChunk(chunk) {
        isOllama ||= Object(chunk).system_fingerprint === 'fp_ollama'
      },
      buildMetadata: () => undefined,
    }),
  }

  /** A model is listed only while it is loaded. A proxy, or a hosted model, gives no answer. */
  async function loadedWindow(): Promise<number | undefined> {
    const response = await fetch(baseUrl.replace(/v1\/?$/, 'api/ps'), {
      headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
      signal: AbortSignal.timeout(5000),
    })
    const { models } = (await response.json()) as { models: { name: string; context_length?: number }[] }
    const names = [name, `${name}:latest`].map((it) => it.toLowerCase())
    return models.find((model) => names.includes(model.name.toLowerCase()))?.context_length
  }

  async function checkAnswered({ prompt, tools }: ModelRequest): Promise<void> {
    if (!isOllama) return
    window ??= await loadedWindow().catch(() => undefined)
    if (!window || estimate(prompt) + estimate(tools) <= window) return
    const message = `The prompt may not fit the ${window} tokens that Ollama gives ${name}, and Ollama would cut it.`
    throw new PawlError('context_overflow', message, { hint: 'Raise OLLAMA_CONTEXT_LENGTH on the server.' })
  }

  return { metadataExtractor, checkAnswered }
}
