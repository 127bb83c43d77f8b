import type { ContextSettings, EffectKind, RunLimits } from '../core/declaration.ts'
import type { Json } from '../core/json.ts'
import type { CandidateRef } from '../core/protocol.ts'
import type { CycleSettings } from '../improve/cycle/settings.ts'
import type { McpServer } from '../mcp/definition.ts'
import type { ModelSettings, ModelSource } from '../models/types.ts'
import type { WorkspaceDefinition } from '../workspace/definition.ts'
import type { Check, SchemaCheck } from './checks.ts'
import type { Schema } from './schema.ts'
import type { ApplicationServices, Awaitable } from './services.ts'

export interface EffectContext {
  /** The same on every attempt at one call. Give it to the target as its idempotency key. */
  operationId: string
  runId: string
  signal: AbortSignal
  credentials: Record<string, string | undefined>
}

/** What tools and adoption share. */
export interface EffectDefinition<Input> {
  /** `write`, unless stated. */
  effect?: EffectKind
  /** In milliseconds. It must cover the time in which a request that was sent can still land. */
  timeout?: number
  approval?: boolean | ((input: Input) => Awaitable<boolean>)
  /** Milliseconds after which an approval that nobody has given counts as denied. */
  approvalTimeout?: number
  run?(input: Input, context: EffectContext): unknown
  /** In place of `run`: a program and its arguments. It gets JSON on stdin and answers on stdout. */
  command?: readonly string[]
  /** Asks the target about an attempt whose outcome is unknown: its result, or undefined if it never happened. */
  lookup?: ((context: EffectContext & { input: Input }) => unknown) | readonly string[]
}

export interface ToolDefinition<Input = unknown> extends EffectDefinition<Input> {
  description?: string
  input?: Schema<Input>
  /** Keep every result as an artifact that reports can cite. A large result always is one. */
  artifact?: boolean
  /** Used in place of `run` in rollouts. */
  simulate?: ((input: Input, context: EffectContext) => unknown) | readonly string[]
}

/** A tool made with the AI SDK's `tool()`. */
export interface AiSdkTool {
  inputSchema: unknown
  execute?: unknown
}

export interface Adopted<Output = unknown> {
  content: string
  /** The parsed value if the app has a schema check, and otherwise the content. */
  output: Output
  candidate: CandidateRef
}

export interface RoleDefinition {
  instructions: string
  /** Names of tools and of tool sets. */
  tools?: readonly string[]
  model?: ModelSource | undefined
  settings?: ModelSettings
  context?: ContextSettings
  /** Checks on this role's reports, wherever in the tree it works. */
  checks?: readonly Check[]
  /** The roles that it may hand tasks to. */
  delegates?: readonly string[]
  progress?: boolean
  drafts?: boolean
  /** Offers `ask_human`. In rollouts, `simulate` answers in a person's place. */
  askHuman?: boolean | Pick<ToolDefinition<{ question: string }>, 'simulate'>
}

/** Prices for a million tokens. */
export interface Price {
  input: number
  output: number
  cachedInput?: number
}

export interface Application<Checks extends readonly Check[] = readonly Check[]> {
  id: string
  version: string
  model?: ModelSource | undefined
  settings?: ModelSettings
  context?: ContextSettings
  /** The first role takes the task. */
  roles: Record<string, RoleDefinition>
  // biome-ignore lint/suspicious/noExplicitAny: each tool has an input type of its own
  tools?: Record<string, ToolDefinition<any> | AiSdkTool>
  toolSets?: Record<string, { tools: readonly string[]; optional?: boolean }>
  /** A role names a server to get its tools, as `SERVER_TOOL`. */
  mcp?: Record<string, McpServer>
  /** A folder to work on. A role names `workspace` to get the tools. */
  workspace?: WorkspaceDefinition
  checks?: Checks
  adopt?: EffectDefinition<Adopted>
  /** Allow a follow-up turn after an adoption, and adopt its result too. */
  adoptEachTurn?: boolean
  limits?: Partial<RunLimits>
  /** By model name. */
  prices?: Record<string, Price>
  services?: ApplicationServices
  /** Scores a rollout's result from 0 to 1. The agent never sees `expected`, nor the score. */
  grade?(result: {
    input: string
    expected?: Json
    output: Json
    content: string
  }): Awaitable<number | boolean>
  /** Turns on the in-run cycle. `shutdownMs` is how long `close` lets one finish. */
  improve?: Partial<Omit<CycleSettings, 'gatePolicy' | 'metricWeights'>> & { shutdownMs?: number }
}

/** The type of a run's output: that of the app's schema check, if it has one. */
export type OutputOf<Checks extends readonly Check[]> = [Extract<Checks[number], SchemaCheck>] extends [never]
  ? string
  : Extract<Checks[number], SchemaCheck> extends SchemaCheck<infer Output>
    ? Output
    : never

interface Definition<Checks extends readonly Check[]> extends Omit<Application<Checks>, 'adopt'> {
  adopt?: EffectDefinition<Adopted<OutputOf<Checks>>>
}

/** Gives an app its types. It is checked in full when a runtime first meets it. */
export function defineApplication<const Checks extends readonly Check[] = []>(
  application: Definition<Checks>,
): Application<Checks> {
  return application as Application<Checks>
}

export function tool<Input>(definition: ToolDefinition<Input>): ToolDefinition<Input> {
  return definition
}
