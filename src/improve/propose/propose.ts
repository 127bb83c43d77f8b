import { messageOf } from '../../core/errors.ts'
import { type ProposePrompt, type ProposeRequest, proposePrompt, quote } from './prompt.ts'
import { invalid, type Reading, readReply } from './reply.ts'

export interface ModelReply {
  text: string
  /** False when the reply was cut off, by the token cap or otherwise. */
  complete: boolean
  /** Input and output together. Estimated from the text when the provider gives none. */
  tokens?: number
}

/** The host's model call, with its own time limit. It throws when the model can't be reached. */
export type AskModel = (prompt: ProposePrompt) => Promise<ModelReply>

/** `tokens` covers both attempts. */
export type Proposal = Reading & { tokens: number }

/** Asks at most twice, and never throws. The edits are well formed, but not yet screened for admissibility. */
export async function propose(ask: AskModel, request: ProposeRequest): Promise<Proposal> {
  const prompt = proposePrompt(request)
  const first = await attempt(ask, prompt, request.want)
  if (first.ok) return first

  // A server that takes no schema refuses the whole request.
  const retry =
    first.reason === 'llm-error'
      ? { ...prompt, schema: undefined }
      : {
          ...prompt,
          prompt: `${prompt.prompt}\n\nYour last reply was refused: ${quote(first.lastError, 300)}`,
        }
  const second = await attempt(ask, retry, request.want)
  return { ...second, tokens: first.tokens + second.tokens }
}

async function attempt(
  ask: AskModel,
  prompt: ProposePrompt,
  want: ProposeRequest['want'],
): Promise<Proposal> {
  const estimate = (reply: string) =>
    Math.ceil((prompt.system.length + prompt.prompt.length + reply.length) / 4)
  try {
    const { text, complete, tokens = estimate(text) } = await ask(prompt)
    return {
      ...(complete ? readReply(text, want) : invalid('schema-invalid', 'The reply was cut off.')),
      tokens,
    }
  } catch (error) {
    return { ...invalid('llm-error', messageOf(error)), tokens: estimate('') }
  }
}
