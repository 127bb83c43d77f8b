import { isProtectedRow } from '../../../src/improve/admissibility.ts'
import { type Edit, inForce } from '../../../src/improve/edit.ts'
import type { Harness } from '../../../src/improve/harness.ts'

export const PLUGIN = 'harness2-task-recursion'

/** The operations that only change the prompt's text, and so can reach a live agent. */
const PROSE = [
  'set-persona-prefix',
  'set-persona-suffix',
  'add-guardrail',
  'add-memory',
  'remove-memory',
] as const

/** Rows that confine the agent, choose its model, run it, or send data away. */
const OUT_OF_REACH =
  /sandbox|approval|permission|policy|telemetry|^(session-|llm-|headless-|(agent-default-model|include)$)/

export function isProse({ operation }: Edit): boolean {
  return PROSE.some((each) => each === operation)
}

/** What a stack of edits, oldest first, puts around the user's persona. Personas add up. */
export function proseOf(edits: readonly Edit[]): { before: string; after: string } {
  const texts = (stack: readonly Edit[], operation: string) =>
    new Set(stack.filter((edit) => edit.operation === operation).map((edit) => edit.content))
  return {
    before: paragraphs(...texts(edits, 'set-persona-prefix')),
    after: paragraphs(
      ...texts(edits, 'set-persona-suffix'),
      ...texts(edits, 'add-guardrail'),
      ...texts(inForce(edits), 'add-memory'),
    ),
  }
}

export function paragraphs(...texts: string[]): string {
  return texts.filter(Boolean).join('\n\n')
}

export function describeHarness(facts: Pick<Harness, 'persona' | 'tools' | 'rows' | 'edits'>): Harness {
  const { rows, edits } = facts
  return {
    ...facts,
    operations: [...PROSE, 'set-tool-order', 'enable-row', 'disable-row', 'set-harness2-config'],
    personaOpening: true,
    rows: rows.filter(({ id }) => !isProtectedRow(id) && !OUT_OF_REACH.test(id)),
    roles: [],
    memories: inForce(edits).flatMap((edit) => (edit.operation === 'add-memory' ? edit.content : [])),
    // A later persona does not replace an earlier one here, so the growth cap must count both.
    edits: edits.map((edit) =>
      edit.component === 'system-prompt'
        ? { ...edit, component: 'guardrails', operation: 'add-guardrail' }
        : edit,
    ),
  }
}
