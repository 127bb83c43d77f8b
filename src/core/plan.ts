import type { AgentApplication, RuleDeclaration } from './declaration.ts'
import { hashOf } from './hash.ts'
import type { Trace } from './state.ts'

/** The rules that decide one trace's reports, in the order that they run. */
export interface ValidationPlan {
  hash: string
  deterministic: RuleDeclaration[]
  judged: RuleDeclaration[]
}

/** In every plan: the artifacts that a report cites exist and match their hashes. */
export const CITATIONS: RuleDeclaration = {
  rule_id: 'citations',
  version: '1',
  scope: 'evidence',
  kind: 'citations',
}

/** A role's checks hold wherever it works. The app's checks hold for the root alone. */
export function checksFor(app: AgentApplication, trace: Pick<Trace, 'role' | 'parent'>): RuleDeclaration[] {
  return [...(app.roles[trace.role]?.checks ?? []), ...(trace.parent ? [] : app.checks)]
}

export function planFor(app: AgentApplication, trace: Pick<Trace, 'role' | 'parent'>): ValidationPlan {
  const declared = checksFor(app, trace)
  const rules = [CITATIONS, ...new Map(declared.map((rule) => [rule.rule_id, rule])).values()]
  return {
    hash: hashOf(rules),
    deterministic: rules.filter((rule) => rule.kind !== 'judge'),
    judged: rules.filter((rule) => rule.kind === 'judge'),
  }
}
