import { z } from 'zod'
import { messageOf } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip, parseJson, textOf } from '../core/json.ts'
import { type CandidateType, componentOf, contentHash, type Edit, editSchema, MAX_CONTENT } from './edit.ts'
import { type ProposePrompt, type ProposeRequest, proposePrompt, quote } from './propose-prompt.ts'

export interface ModelReply {
  text: string
  /** False when the reply was cut off, by the token cap or otherwise. */
  complete: boolean
  /** Input and output together. Estimated from the text when the provider gives none. */
  tokens?: number
}

/** The host's model call, with its own time limit. It throws when the model can't be reached. */
export type AskModel = (prompt: ProposePrompt) => Promise<ModelReply>

export type ProposeFailureReason = 'llm-error' | 'schema-invalid' | 'hash-mismatch' | 'component-invalid'
type Invalid = { ok: false; reason: ProposeFailureReason; lastError: string }

/** For a `pair`, `edits` holds the invariant edit and then the domain edit. `tokens` covers every attempt. */
export type Proposal = ({ ok: true; edits: Edit[] } | Invalid) & { attempts: number; tokens: number }

export const PAIR: readonly CandidateType[] = ['invariant', 'domain']
const ATTEMPTS = 2

/** Never throws. The edits are well formed, but have not been screened for admissibility. */
export async function propose(ask: AskModel, request: ProposeRequest): Promise<Proposal> {
  const first = proposePrompt(request)
  let prompt = first
  let tokens = 0
  for (let attempts = 1; ; attempts++) {
    const outcome = await attempt(ask, prompt, request.want)
    tokens += outcome.tokens
    if (outcome.result.ok || attempts === ATTEMPTS) return { ...outcome.result, attempts, tokens }
    if (outcome.result.reason !== 'llm-error') {
      const fault = `Your last reply was refused: ${quote(outcome.result.lastError, 300)}`
      prompt = { ...first, prompt: `${fault}\n\n${first.prompt}` }
    }
  }
}

async function attempt(ask: AskModel, prompt: ProposePrompt, want: ProposeRequest['want']) {
  const estimate = (reply: string) =>
    Math.ceil((prompt.system.length + prompt.prompt.length + reply.length) / 4)
  try {
    const reply = await ask(prompt)
    const result = reply.complete
      ? readEdits(reply.text, want)
      : invalid('schema-invalid', 'The reply was cut off.')
    return { result, tokens: reply.tokens ?? estimate(reply.text) }
  } catch (error) {
    return { result: invalid('llm-error', messageOf(error)), tokens: estimate('') }
  }
}

const statedEdit = z.object({
  component: z.string().optional(),
  operation: editSchema.shape.operation,
  // A model asked for JSON content tends to write it in place, not inside a string.
  content: z
    .union([z.string(), z.array(z.json()), z.record(z.string(), z.json())])
    .transform(textOf)
    .pipe(z.string().min(1).max(MAX_CONTENT)),
  contentHash: z.string().optional(),
})

const ownReply = z.object({ edits: z.array(statedEdit).min(1) }).transform(({ edits }) => edits)

/** The reply format of the original harness2 plugin. */
const harness2Reply = z
  .object({ candidates: z.array(z.object({ candidateType: z.enum(PAIR), edit: statedEdit })).length(2) })
  .refine(({ candidates: [a, b] }) => a?.candidateType !== b?.candidateType, 'Give one edit of each type')
  .transform(({ candidates }) =>
    PAIR.flatMap((type) => candidates.filter((each) => each.candidateType === type).map((each) => each.edit)),
  )

function readEdits(text: string, want: ProposeRequest['want']): { ok: true; edits: Edit[] } | Invalid {
  let reply: object
  try {
    reply = parseJson(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)) as object
  } catch {
    return invalid('schema-invalid', 'The reply holds no valid JSON object.')
  }
  const stated = ('candidates' in reply ? harness2Reply : ownReply).safeParse(reply)
  if (!stated.success) return invalid('schema-invalid', z.prettifyError(stated.error))

  const edits: Edit[] = []
  for (const { operation, content, component = componentOf(operation), contentHash: hash } of stated.data) {
    const edit = editSchema.safeParse({ component, operation, content })
    if (!edit.success) return invalid('component-invalid', `No component has the operation ${operation}.`)
    if (hash !== undefined && hash !== contentHash(edit.data)) {
      return invalid('hash-mismatch', 'The stated contentHash is wrong. Leave it out.')
    }
    edits.push(edit.data)
  }
  if (want !== 'pair') return { ok: true, edits: distinct(edits).slice(0, want) }
  return edits.length === 2 ? { ok: true, edits } : invalid('schema-invalid', 'Give exactly 2 edits.')
}

/** Each edit once, and none that is among `known`. */
export function distinct(edits: readonly Edit[], known: readonly Edit[] = []): Edit[] {
  const byHash = new Map(edits.map((edit) => [hashOf(edit), edit]))
  for (const edit of known) byHash.delete(hashOf(edit))
  return [...byHash.values()]
}

function invalid(reason: ProposeFailureReason, error: string): Invalid {
  return { ok: false, reason, lastError: clip(error, 299) }
}
