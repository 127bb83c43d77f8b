import { type AgentApplication, toolsOf } from '../core/declaration.ts'
import { hashOf } from '../core/hash.ts'
import type { RunState } from '../core/state.ts'
import { type Change, changeOf, type Edit, inForce, UNLISTED_TOOLS } from '../improve/edit.ts'

export interface Skill {
  name: string
  description: string
  body: string
}

/** What the models of an app are shown, once a stack of harness edits lies over its declaration. */
export interface Overlay {
  roles: Map<string, { instructions: string; system: string; tools: string[] }>
  descriptions: Map<string, string>
  memories: string[]
  skills: Skill[]
  /** Programs for the sandboxed shell, by name. */
  scripts: Map<string, string>
  /** The optional tool sets that are off. */
  disabled: Set<string>
}

const section = (title: string, items: string[]) =>
  items.length ? `${title}\n${items.map((item) => `- ${item}`).join('\n')}` : ''

/** A script can do nothing that the agent's own shell could not, and only ever runs in the sandbox. */
export const takesScripts = (app: AgentApplication) =>
  app.workspace?.sandbox === 'required' &&
  Object.values(app.roles).some((role) => toolsOf(app, role).includes('shell'))

/** Edits reach only what a model reads, and can take a tool away but never add one. */
export function overlay(app: AgentApplication, edits: readonly Edit[]): Overlay {
  const changes = inForce(edits).flatMap((edit) => changeOf(edit) ?? [])
  const all = <O extends Change['operation']>(operation: O) =>
    changes.filter((change): change is Change & { operation: O } => change.operation === operation)
  const texts = (operation: Extract<Change, { text: string }>['operation']) =>
    all(operation).map(({ text }) => text)

  const memories = texts('add-memory')
  const skills = all('add-skill')
  const scripts = takesScripts(app) ? all('add-script').filter(({ name }) => /\w/.test(name)) : []
  const disabled = new Set(texts('disable-row').filter((name) => app.toolSets[name]?.optional))
  const order = all('set-tool-order')[0]?.order ?? []
  const place = (tool: string) => order.indexOf(order.includes(tool) ? tool : UNLISTED_TOOLS)
  const shared = [
    section('Rules to follow:', texts('add-guardrail')),
    section('Things to know:', memories),
    section(
      'Skills that you can read with load_skill:',
      skills.map(({ name, description }) => `${name}: ${description}`),
    ),
  ]

  const roles: Overlay['roles'] = new Map()
  for (const [name, role] of Object.entries(app.roles)) {
    const { instructions } = all('set-role-instructions').find((change) => change.role === name) ?? role
    const persona =
      name === app.root
        ? [...texts('set-persona-prefix'), instructions, ...texts('set-persona-suffix')]
        : [instructions]
    const tools = toolsOf(app, { ...role, tools: role.tools.filter((entry) => !disabled.has(entry)) })
    const programs = section(
      'Scripts that you can run in the shell, by name:',
      tools.includes('shell') ? scripts.map(({ name, description }) => `${name}: ${description}`) : [],
    )
    const system = [...persona, ...shared, programs].filter(Boolean).join('\n\n')
    roles.set(name, { instructions, system, tools: tools.sort((a, b) => place(a) - place(b)) })
  }

  const descriptions = new Map(Object.entries(app.tools).map(([name, tool]) => [name, tool.description]))
  for (const { tool, description } of all('set-tool-description')) {
    if (descriptions.has(tool)) descriptions.set(tool, description)
  }
  return {
    roles,
    descriptions,
    memories,
    skills,
    disabled,
    scripts: new Map(scripts.map(({ name, source }) => [name, source])),
  }
}

/** The hash of what the developer wrote in the place that an edit covers. An edit that only adds covers nothing. */
export function coveredBy(app: AgentApplication, edit: Edit): string {
  const change = changeOf(edit)
  switch (change?.operation) {
    case 'set-role-instructions':
      return hashOf(app.roles[change.role]?.instructions)
    case 'set-tool-description':
      return hashOf(app.tools[change.tool]?.description)
    case 'enable-row':
    case 'disable-row':
      return hashOf(app.toolSets[change.text])
    default:
      return ''
  }
}

const overlays = new WeakMap<RunState['harness'], Overlay>()

/** A run's overlay. Its `harness` is replaced whenever its edits or its app change. */
export function overlayOf({ harness, snapshot }: RunState): Overlay {
  const known = overlays.get(harness)
  if (known) return known
  // A script reaches a live run only by an apply that a person has approved.
  const patched = harness.patched.filter(({ component }) => snapshot.rollout || component !== 'scripts')
  const made = overlay(snapshot.declaration, [...harness.frozen, ...patched])
  overlays.set(harness, made)
  return made
}
