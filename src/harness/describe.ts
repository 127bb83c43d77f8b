import { overlay, takesScripts } from '../application/overlay.ts'
import type { AgentApplication } from '../core/declaration.ts'
import type { Edit, Operation } from '../improve/edit.ts'
import type { Harness } from '../improve/harness.ts'

const ALWAYS: Operation[] = [
  'set-persona-prefix',
  'set-persona-suffix',
  'add-guardrail',
  'add-memory',
  'add-skill',
  'set-role-instructions',
]

/** An app's harness, as the proposer and the admissibility screen need it. */
export function harnessOf(app: AgentApplication, edits: readonly Edit[]): Harness {
  const { roles, descriptions, memories, disabled } = overlay(app, edits)
  const rows = Object.keys(app.toolSets)
    .filter((id) => app.toolSets[id]?.optional)
    .map((id) => ({ id, enabled: !disabled.has(id) }))
  const when = (applies: unknown, ...operations: Operation[]) => (applies ? operations : [])
  return {
    operations: [
      ...ALWAYS,
      ...when(takesScripts(app), 'add-script'),
      ...when(memories.length, 'remove-memory'),
      ...when(descriptions.size, 'set-tool-order', 'set-tool-description'),
      ...when(rows.length, 'enable-row', 'disable-row'),
    ],
    persona: roles.get(app.root)?.system ?? '',
    personaOpening: false,
    tools: Array.from(descriptions, ([name, description]) => ({ name, description })),
    rows,
    roles: Array.from(roles, ([name, { instructions }]) => ({ name, instructions })),
    memories,
    edits,
  }
}

export interface HarnessDifference {
  target: string
  before: string
  after: string
}

/** What models would be shown differently under one stack of edits than under another. */
export function compare(
  app: AgentApplication,
  before: readonly Edit[],
  after: readonly Edit[],
): HarnessDifference[] {
  const [old, now] = [before, after].map((edits) => {
    const { roles, descriptions, skills, scripts } = overlay(app, edits)
    return new Map([
      ...Array.from(roles, ([name, { system }]) => [`instructions of ${name}`, system] as const),
      ...Array.from(roles, ([name, { tools }]) => [`tools of ${name}`, tools.join('\n')] as const),
      ...Array.from(descriptions, ([name, text]) => [`description of ${name}`, text] as const),
      ...skills.map(({ name, body }) => [`skill ${name}`, body] as const),
      ...Array.from(scripts, ([name, source]) => [`script ${name}`, source] as const),
    ])
  }) as [Map<string, string>, Map<string, string>]
  return [...new Set([...old.keys(), ...now.keys()])]
    .map((target) => ({ target, before: old.get(target) ?? '', after: now.get(target) ?? '' }))
    .filter((difference) => difference.before !== difference.after)
}
