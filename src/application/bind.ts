import { dirname } from 'node:path'
import {
  type AgentApplication,
  type AgentRole,
  type ApplicationRef,
  DEFAULT_LIMITS,
} from '../core/declaration.ts'
import { messageOf } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import type { JsonObject } from '../core/json.ts'
import { secretsIn } from '../models/secrets.ts'
import { type Action, type BoundTool, bindAction, bindTool, type WorkspaceAct } from './actions.ts'
import type { Check } from './checks.ts'
import type { Adopted, Application, RoleDefinition, ToolDefinition } from './definition.ts'
import { invalidApp, sourceOf } from './mistakes.ts'
import { brokenReferences, checksIn } from './references.ts'
import { type BoundRule, bindRule } from './rules.ts'
import { type CheckedApplication, checkShape } from './shape.ts'
import { declareWorkspace, type Surroundings, withToolkits } from './toolkits.ts'

/** An app's declaration, joined to the functions that carry it out. It never changes. */
export interface Binding {
  ref: ApplicationRef
  declaration: AgentApplication
  roleHashes: Record<string, string>
  app: CheckedApplication
  file?: string
  /** Where its commands run, and its paths start. */
  folder: string
  /** What its MCP servers and model objects were given in confidence. */
  secrets: string[]
  tools: Map<string, BoundTool>
  /** By role, `ask_human` as a rollout meets it. */
  questions: Map<string, BoundTool>
  rules: Map<string, BoundRule>
  /** The app's `adopt`, or else its workspace's or its repository's. Without any, a candidate is only marked adopted. */
  adoption?: Action
}

export async function bind(definition: Application, surroundings: Surroundings): Promise<Binding> {
  const source = sourceOf(definition)
  const cwd = source ? dirname(source.file) : process.cwd()
  const { app, secrets } = await withToolkits(checkShape(definition), source, cwd, surroundings)
  const broken = [...brokenReferences(app, declareWorkspace(app))]
  if (broken.length) throw invalidApp(source, broken)

  const at = <T>(path: PropertyKey[], binding: Promise<T>) =>
    binding.catch((error) => {
      throw invalidApp(source, [{ path, message: messageOf(error) }])
    })

  const tools = new Map<string, BoundTool>()
  for (const [name, tool] of Object.entries(app.tools ?? {})) {
    const path = ['tools', name, 'input']
    const bound = await at(path, bindTool(tool, cwd))
    if (![bound.declaration.input.type ?? 'object'].flat().includes('object')) {
      throw invalidApp(source, [{ path, message: "A model sends a tool's arguments as an object." }])
    }
    tools.set(name, bound)
  }
  const questions = new Map<string, BoundTool>()
  for (const [name, { askHuman }] of Object.entries(app.roles)) {
    if (askHuman)
      questions.set(name, await bindTool(askHuman === true ? {} : (askHuman as ToolDefinition), cwd))
  }
  const rules = new Map<string, BoundRule>()
  for (const { check, path } of checksIn(app)) rules.set(check.id, await at(path, bindRule(check, cwd)))
  const adoption = app.adopt
    ? bindAction(app.adopt, cwd)
    : (workspaceAdoption(app, cwd) ?? repositoryAdoption(app, cwd))

  for (const { model } of [app, ...Object.values(app.roles), ...rules.values()]) {
    if (typeof model === 'object') secrets.push(...(await secretsIn(model)))
  }

  const declaration = declare(app, tools, rules, adoption)
  return {
    ref: { id: app.id, version: app.version, configHash: hashOf(declaration) },
    declaration,
    roleHashes: mapValues(declaration.roles, hashOf),
    app,
    file: source?.file,
    folder: cwd,
    secrets,
    tools,
    questions,
    rules,
    adoption,
  }
}

function workspaceAdoption(app: CheckedApplication, cwd: string): Action | undefined {
  if (!declareWorkspace(app)?.edits) return undefined
  const inWorkspace: WorkspaceAct = ({ candidate }: Adopted, workspace) => workspace.apply(candidate)
  return bindAction({ effect: 'idempotent', approval: app.workspace?.approval, inWorkspace }, cwd)
}

function repositoryAdoption({ services }: CheckedApplication, cwd: string): Action | undefined {
  const repository = services?.candidates
  if (!repository) return undefined
  return bindAction<Adopted>(
    {
      effect: 'idempotent',
      run: ({ candidate }, { operationId }) => repository.adopt(candidate, operationId),
    },
    cwd,
  )
}

function declare(
  app: CheckedApplication,
  tools: Binding['tools'],
  rules: Binding['rules'],
  adoption: Binding['adoption'],
): AgentApplication {
  const declareChecks = (checks: readonly Check[] = []) =>
    checks.flatMap(({ id }) => rules.get(id)?.declaration ?? [])
  const declareRole = (role: RoleDefinition): AgentRole => ({
    instructions: role.instructions,
    tools: [...(role.tools ?? [])],
    delegates: [...(role.delegates ?? [])],
    progress: role.progress ?? false,
    drafts: role.drafts ?? false,
    askHuman: !!role.askHuman,
    checks: declareChecks(role.checks),
    settings: (app.settings ?? role.settings) && ({ ...app.settings, ...role.settings } as JsonObject),
    context: (app.context ?? role.context) && { ...app.context, ...role.context },
  })
  const declaration = {
    id: app.id,
    version: app.version,
    root: Object.keys(app.roles)[0],
    roles: mapValues(app.roles, declareRole),
    tools: mapValues(Object.fromEntries(tools), (tool) => tool.declaration),
    toolSets: app.toolSets ?? {},
    checks: declareChecks(app.checks),
    adopt: adoption?.declaration,
    adoptEachTurn: app.adoptEachTurn ?? false,
    workspace: declareWorkspace(app),
    limits: { ...DEFAULT_LIMITS, ...JSON.parse(JSON.stringify(app.limits ?? {})) },
  }
  // Exactly as it will come back from the store, and out of the app's reach.
  return JSON.parse(JSON.stringify(declaration))
}

function mapValues<From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]))
}
