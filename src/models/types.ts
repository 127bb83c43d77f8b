import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider'
import type { Message, ReplyPart, Tokens } from '../core/messages.ts'

/** An AI SDK language model of specification V3 or V4. */
export interface ModelObject {
  readonly specificationVersion: 'v3' | 'v4'
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<{ stream: ReadableStream<unknown> }>
}

/** A model as an app names it: `provider/model`, a name on an OpenAI-compatible server, or an object. */
export type ModelSource = string | ModelObject

export type Environment = Record<string, string | undefined>

export interface ModelSettings {
  temperature?: number
  topP?: number
  seed?: number
  maxOutputTokens?: number
  providerOptions?: Record<string, Record<string, unknown>>
}

export interface ModelRequest {
  prompt: Message[]
  tools?: LanguageModelV3FunctionTool[]
  settings?: ModelSettings
  /** A JSON Schema to hold the reply to, where the provider can. */
  schema?: object
}

/** What a model is doing right now. These are shown live and never stored. */
export type ModelProgress =
  | { type: 'text.delta' | 'reasoning.delta'; text: string }
  /** The deltas so far are void: the request will be sent again after `wait` ms. */
  | { type: 'model.retrying'; message: string; wait: number }

export type Watch = (progress: ModelProgress) => void

export interface Reply {
  /** `length`: the output limit cut it off. `refused`: the provider's filter or the model declined. */
  finish: 'complete' | 'length' | 'refused'
  /** Every tool call has an object as its `input`, and an id that is unique within the reply. */
  content: ReplyPart[]
  /** Calls that must not run, by `toolCallId`, each with the reason to give the model. */
  rejected?: Record<string, string>
  tokens: Tokens
}

export interface Model {
  readonly name: string
  /**
   * Resolves with a reply that ended properly, retrying what is transient. Rejects with the signal's
   * reason when aborted, and otherwise with a PawlError that holds no credential.
   */
  ask(request: ModelRequest, signal: AbortSignal, watch?: Watch): Promise<Reply>
}
