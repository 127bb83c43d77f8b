import type { WorkspaceDeclaration } from '../core/declaration.ts'
import { choices } from '../core/errors.ts'
import { CITATIONS } from '../core/plan.ts'
import { PROTOCOL_TOOLS } from '../core/protocol.ts'
import type { Check } from './checks.ts'
import type { Mistake } from './mistakes.ts'
import type { CheckedApplication } from './shape.ts'

/** Every check of an app, with its place. */
export function checksIn(app: CheckedApplication): { check: Check; path: PropertyKey[] }[] {
  const at = (path: string[], checks: readonly Check[] = []) =>
    checks.map((check, index) => ({ check, path: [...path, 'checks', index] }))
  return [
    ...at([], app.checks),
    ...Object.entries(app.roles).flatMap(([name, role]) => at(['roles', name], role.checks)),
  ]
}

/** The mistakes that lie between the parts of an app, each of which has the right shape. */
export function* brokenReferences(
  app: CheckedApplication,
  workspace?: WorkspaceDeclaration,
): Generator<Mistake> {
  const tools = Object.keys(app.tools ?? {})
  const sets = Object.entries(app.toolSets ?? {})

  for (const [name, role] of Object.entries(app.roles)) {
    yield* unknown('tool', ['roles', name, 'tools'], role.tools, [...tools, ...sets.map(([set]) => set)])
    yield* unknown('role', ['roles', name, 'delegates'], role.delegates, Object.keys(app.roles))
  }
  for (const [name, set] of sets) {
    yield* unknown('tool', ['toolSets', name, 'tools'], set.tools, tools)
    if (tools.includes(name)) yield { path: ['toolSets', name], message: 'A tool has this name too.' }
  }
  for (const name of PROTOCOL_TOOLS) {
    if (tools.includes(name))
      yield { path: ['tools', name], message: "This is the name of one of Pawl's tools." }
  }

  const ids = new Set([CITATIONS.rule_id])
  for (const { check, path } of checksIn(app)) {
    if (ids.has(check.id)) yield { path: [...path, 'id'], message: `The id "${check.id}" is taken.` }
    ids.add(check.id)
    if ('provided' in check && !app.services?.quality) {
      yield { path, message: 'A provided check needs a QualityCheckProvider in services.quality.' }
    }
  }

  const [root = '', { drafts } = { drafts: false }] = Object.entries(app.roles)[0] ?? []
  if (workspace?.edits && drafts) {
    yield {
      path: ['roles', root, 'drafts'],
      message: "With a workspace, the run's one candidate is the diff.",
    }
  }
  if (app.workspace?.approval && app.adopt) {
    yield { path: ['workspace', 'approval'], message: 'The app has its own `adopt`. Put `approval` there.' }
  }

  if (app.limits?.cost !== undefined && !app.prices) {
    yield { path: ['limits', 'cost'], message: "A cost limit needs the models' `prices`." }
  }
}

function* unknown(what: string, path: string[], used: readonly string[] = [], valid: string[]) {
  for (const [index, name] of used.entries()) {
    if (valid.includes(name)) continue
    const advice =
      what === 'tool' && name === 'workspace' ? 'Give the app `workspace: { path }`.' : choices(valid)
    yield { path: [...path, index], message: `There is no ${what} "${name}". ${advice}` }
  }
}
