import type { Edit } from '../improve/edit.ts'
import type { JsonObject } from './json.ts'
import type { RecordOf } from './records.ts'

/** What a run may spend in one turn, over its whole tree of traces. */
export interface RunLimits {
  /** Model calls, judges included. */
  steps: number
  tokens: number
  /** In the currency of the app's `prices`. A model with no price costs nothing here. */
  cost: number
  /** Milliseconds spent running. Waiting is free. */
  time: number
  depth: number
  children: number
  repairs: number
}

export const DEFAULT_LIMITS: RunLimits = {
  steps: 200,
  tokens: 10_000_000,
  cost: 25,
  time: 3_600_000,
  depth: 4,
  children: 100,
  repairs: 3,
}

export type EffectKind = 'read' | 'idempotent' | 'write'

export interface EffectDeclaration {
  effect: EffectKind
  timeout: number
  lookup: boolean
  /** `sometimes`: a function of the input decides. */
  approval: 'never' | 'sometimes' | 'always'
  approvalTimeout?: number
  command?: string[]
}

export interface ToolDeclaration extends EffectDeclaration {
  description: string
  input: JsonObject
  artifact: boolean
}

export type RuleScope = 'evidence' | 'output' | 'task'

export interface RuleDeclaration {
  rule_id: string
  version: string
  scope: RuleScope
  kind: 'match' | 'notMatch' | 'schema' | 'fn' | 'command' | 'judge' | 'provided' | 'citations'
  /** The pattern, schema, command or criterion. */
  detail?: string | string[] | JsonObject
  /** A judge's own model. */
  model?: string
}

export interface AgentRole {
  instructions: string
  /** Names of tools and of tool sets. */
  tools: string[]
  delegates: string[]
  progress: boolean
  drafts: boolean
  askHuman: boolean
  checks: RuleDeclaration[]
  settings?: JsonObject
  context?: ContextSettings
}

/** What a role's model can take in. */
export interface ContextSettings {
  /** In tokens. Without it, history is first compacted when the provider refuses a request. */
  window?: number
  /** `false` for a model that takes no images or documents. */
  files?: boolean
}

export interface WorkspaceDeclaration {
  path: string
  protect: readonly string[]
  ignore: readonly string[]
  sandbox: 'required' | 'none'
  expose: readonly string[]
  timeout: number
  /** Whether some role can change a file. If so, the run's result is the diff. */
  edits: boolean
  /** Whether a role or a check can run a command. */
  commands: boolean
}

export interface ToolSet {
  tools: string[]
  /** Whether a harness edit may turn the set off. */
  optional?: boolean
}

/** All that an app declares, with no function and no secret. Its hash is the config hash. */
export interface AgentApplication {
  id: string
  version: string
  /** The role that takes the user's task. */
  root: string
  roles: Record<string, AgentRole>
  tools: Record<string, ToolDeclaration>
  toolSets: Record<string, ToolSet>
  checks: RuleDeclaration[]
  adopt?: EffectDeclaration
  adoptEachTurn: boolean
  workspace?: WorkspaceDeclaration
  limits: RunLimits
}

export interface ApplicationRef {
  id: string
  version: string
  configHash: string
}

/** How a model was reached: by a provider's name, on a base URL, or as an object of the program's. */
export interface ModelRef {
  name: string
  via: 'provider' | 'endpoint' | 'object'
  /** The caller gave it, in place of the app's. */
  given?: true
}

/** A result for a rollout to replay, under the hash of its tool and arguments. */
export interface RecordedCall {
  key: string
  receipt: Omit<RecordOf<'tool.finished'>, 'type' | 'operation'>
}

/** What a run freezes when it starts. */
export interface RunConfigSnapshot {
  application: ApplicationRef
  declaration: AgentApplication
  roleHashes: Record<string, string>
  /** By `role:NAME` and, for a judge with a model of its own, `rule:ID`. */
  models: Record<string, ModelRef>
  /** The services that the app replaces. */
  services: string[]
  /** Set for a trial that performs no effect. It is frozen here so that no resume can make it live. */
  rollout?: {
    recorded?: RecordedCall[]
    /** Files that hold expected answers, to leave out of its workspace. */
    hidden?: string[]
  }
  /** The revision that was active, and those of its edits that hold for this run. */
  harness: { revision: string | null; edits: Edit[] }
  limits: RunLimits
}

/** The tools that a role may call, with its tool sets spelled out. */
export function toolsOf(app: AgentApplication, role: AgentRole): string[] {
  const expand = (name: string) => (Object.hasOwn(app.toolSets, name) ? app.toolSets[name]?.tools : name)
  return [...new Set(role.tools.flatMap((name) => expand(name) ?? []))]
}
