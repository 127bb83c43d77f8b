import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Message } from '../core/messages.ts'
import { anthropicPrompt } from './anthropic.ts'
import { toolWording } from './tool-schemas.ts'
import type { ModelObject, ModelRequest } from './types.ts'
import { v4Prompts } from './v4.ts'

/** Returns a function that words a request for this model. It never changes the request. */
export function callOptions(model: ModelObject): (request: ModelRequest) => LanguageModelV3CallOptions {
  const convert = model.specificationVersion === 'v4' ? v4Prompts() : undefined
  const anthropic = model.provider.includes('anthropic')
  const refusesEmpty = anthropic || model.provider.startsWith('google')
  const responses = /^(openai|azure)\.responses$/.exec(model.provider)?.[1]
  // Left unsaid, the Responses API makes every optional argument required, and the model invents values.
  const worded = toolWording(responses ? { strict: false } : {})

  return ({ prompt, tools, settings, schema }) => {
    const options = { ...settings, prompt: convert ? convert(prompt) : prompt } as LanguageModelV3CallOptions
    if (tools?.length) options.tools = worded(tools)
    if (schema) options.responseFormat = { type: 'json', schema }
    if (refusesEmpty) options.prompt = options.prompt.filter(hasContent)
    if (anthropic) options.prompt = anthropicPrompt(options.prompt)
    if (responses) {
      // With nothing stored, reasoning comes back encrypted and the journal alone can rebuild a request.
      const given = options.providerOptions
      const own = given?.[responses] ?? given?.openai
      options.providerOptions = { ...given, [responses]: { store: false, ...own } }
    }
    return options
  }
}

/** Anthropic and Google can give an empty reply, yet refuse a history that holds one. */
function hasContent(message: Message): boolean {
  if (message.role !== 'assistant') return true
  // Thinking that was cut off before its signature is not sent back.
  return message.content.some((part) => part.type !== 'reasoning' || part.providerOptions)
}
