import * as z from 'zod'
import { hashOf, sha256 } from '../core/hash.ts'
import { once } from '../core/once.ts'

export const COMPONENTS = [
  'system-prompt',
  'guardrails',
  'memory',
  'tool-guidance',
  'subagents',
  'skills',
  'scripts',
  'plugins',
] as const
type Component = (typeof COMPONENTS)[number]

/** Every operation that some host can render, with the component that it belongs to. */
export const OPERATIONS = {
  'set-persona-prefix': 'system-prompt',
  'set-persona-suffix': 'system-prompt',
  'add-guardrail': 'guardrails',
  'add-memory': 'memory',
  'remove-memory': 'memory',
  'set-tool-order': 'tool-guidance',
  'set-tool-description': 'tool-guidance',
  'set-role-instructions': 'subagents',
  'add-skill': 'skills',
  'add-script': 'scripts',
  'enable-row': 'plugins',
  'disable-row': 'plugins',
  'set-harness2-config': 'plugins',
} as const satisfies Record<string, Component>
export type Operation = keyof typeof OPERATIONS

export const MAX_CONTENT = 4000

/** In a tool order, the place of every tool that the order does not name. */
export const UNLISTED_TOOLS = '<unlisted-tools>'

/** What each operation takes as content, in words for a proposer or a person. */
export const CONTENT_FORMS: Record<Operation, string> = {
  'set-persona-prefix': 'text to put before the instructions',
  'set-persona-suffix': 'text to put after the instructions',
  'add-guardrail': 'one rule for the agent to follow',
  'add-memory': 'one fact for the agent to know',
  'remove-memory': 'the exact text of a memory',
  'set-tool-order': `a JSON array of different tool names, one of them "${UNLISTED_TOOLS}"`,
  'set-tool-description': 'JSON with "tool" and "description"',
  'set-role-instructions': 'JSON with "role" and "instructions"',
  'add-skill': 'JSON with "name" (no spaces), "description" and "body"',
  'add-script': 'JSON with "name" (no spaces), "description" and "source"',
  'enable-row': 'the id of a row',
  'disable-row': 'the id of a row',
  'set-harness2-config':
    'JSON with "key" (triggerThreshold, repeatedFailureWindow, trajectoryWindow or cooldownMs) and a number "value"',
}

/** `operation` is any text: an edit that no host knows is still recorded, and then found inadmissible. */
export const editSchema = z.strictObject({
  component: z.enum(COMPONENTS),
  operation: z.string().min(1).max(100),
  content: z.string(),
})
export type Edit = z.infer<typeof editSchema>

/** An `invariant` edit is meant for every task, and a `domain` edit for tasks like the one that failed. */
export const PAIR = ['invariant', 'domain'] as const
export type CandidateType = (typeof PAIR)[number]

export function componentOf(operation: string): Component | undefined {
  return Object.hasOwn(OPERATIONS, operation) ? OPERATIONS[operation as Operation] : undefined
}

export function contentHash({ content }: Pick<Edit, 'content'>): string {
  return sha256(content)
}

/** The ledger's id for an edit. It does not cover the operation, so tell edits apart with `hashOf(edit)`. */
export function candidateId(type: CandidateType, { component, content }: Omit<Edit, 'operation'>): string {
  return `cand-${sha256(`${type}:${component}:${content}`).slice('sha256:'.length).slice(0, 16)}`
}

/** The operations whose content is JSON. Every other content is plain text. */
const jsonContent = once(() => {
  const text = z.string().regex(/\S/)
  const name = z.string().regex(/^[\w.:-]{1,128}$/)
  return {
    'set-tool-order': z
      .array(z.union([name, z.literal(UNLISTED_TOOLS)]))
      .max(64)
      .refine((order) => new Set(order).size === order.length && order.includes(UNLISTED_TOOLS))
      .transform((order) => ({ order })),
    'set-tool-description': z.strictObject({ tool: text, description: text }),
    'set-role-instructions': z.strictObject({ role: text, instructions: text }),
    'add-skill': z.strictObject({ name, description: text, body: text }),
    'add-script': z.strictObject({ name, description: text, source: text }),
    'set-harness2-config': z.strictObject({ key: z.string(), value: z.json() }),
  }
})
type JsonContent = ReturnType<typeof jsonContent>
type JsonOperation = keyof JsonContent

/** An edit with its content read, for a host to render. For a row, `text` is its id. */
export type Change =
  | { [O in JsonOperation]: { operation: O } & z.output<JsonContent[O]> }[JsonOperation]
  | { operation: Exclude<Operation, JsonOperation>; text: string }

/** Undefined for an unknown operation, or for content of the wrong shape. */
export function changeOf({ component, operation, content }: Edit): Change | undefined {
  if (componentOf(operation) !== component) return undefined
  if (!(operation in jsonContent())) return { operation, text: content } as Change
  try {
    return { operation, ...jsonContent()[operation as JsonOperation].parse(JSON.parse(content)) } as Change
  } catch {
    return undefined
  }
}

/** The place in the harness that an edit writes to. Of two edits with one target, the later one holds. */
export function targetOf(edit: Edit): string {
  const change = changeOf(edit)
  switch (change?.operation) {
    case 'add-guardrail':
    case 'add-memory':
    case 'remove-memory':
    case 'enable-row':
    case 'disable-row':
      return `${edit.component}:${change.text}`
    case 'add-skill':
    case 'add-script':
      return `${edit.component}:${change.name}`
    case 'set-tool-description':
      return `tool:${change.tool}`
    case 'set-role-instructions':
      return `role:${change.role}`
    case 'set-harness2-config':
      return `config:${change.key}`
    default:
      return edit.operation
  }
}

/** Each edit once, and none that is among `known`. */
export function distinctEdits(edits: readonly Edit[], known: readonly Edit[] = []): Edit[] {
  const byHash = new Map(edits.map((edit) => [hashOf(edit), edit]))
  for (const edit of known) byHash.delete(hashOf(edit))
  return [...byHash.values()]
}

/** Of a stack of edits, oldest first, those that no later edit has replaced. */
export function inForce(edits: readonly Edit[]): Edit[] {
  return [...new Map(edits.map((edit) => [targetOf(edit), edit])).values()]
}
