import type { RuleScope } from '../core/declaration.ts'
import type { CandidateRef, TaskContract, TaskReport } from '../core/protocol.ts'
import type { ModelSource } from '../models/types.ts'
import type { Schema } from './schema.ts'
import type { Awaitable } from './services.ts'

/** What a rule sees. A verdict is cached by what its scope lets it read, so it gets no more than that. */
export interface CheckSubject {
  content: string
  candidate: CandidateRef
  contract: TaskContract
  /** In the `task` scope. */
  report?: Pick<TaskReport, 'summary' | 'progressRevision'>
  /** The cited artifacts, in the `evidence` and `task` scopes. */
  artifacts?: { handle: string; tool: string; content: string }[]
  signal: AbortSignal
}

export interface CheckOptions {
  /** Raise it when a function's meaning changes: its source is not part of the config hash. */
  version?: string
  scope?: RuleScope
  timeout?: number
}

/** `true` passes. `false`, or a reason, fails. */
export type CheckFunction = (subject: CheckSubject) => Awaitable<boolean | string>

export type SchemaCheck<Output = unknown> = { id: string; schema: Schema<Output> } & CheckOptions

/** A check is plain data, the same in TypeScript and in YAML. */
export type Check =
  | SchemaCheck
  | ({ id: string } & CheckOptions &
      (
        | { match: RegExp | string; flags?: string }
        | { notMatch: RegExp | string; flags?: string }
        | { fn: CheckFunction }
        | { command: readonly string[] }
        | { judge: string; model?: ModelSource }
        | { provided: true }
      ))

export const check = {
  match: (id: string, match: RegExp | string, options?: CheckOptions) => ({ id, match, ...options }),
  notMatch: (id: string, notMatch: RegExp | string, options?: CheckOptions) => ({ id, notMatch, ...options }),
  /** The content must be JSON that fits. The run's `output` is then the parsed value. */
  schema: <Output>(id: string, schema: Schema<Output>, options?: CheckOptions): SchemaCheck<Output> => ({
    id,
    schema,
    ...options,
  }),
  fn: (id: string, fn: CheckFunction, options?: CheckOptions) => ({ id, fn, ...options }),
  /** Runs with no shell and the content on stdin. Exit code 0 passes. */
  command: (id: string, command: readonly string[], options?: CheckOptions) => ({ id, command, ...options }),
  judge: (id: string, judge: string, options?: CheckOptions & { model?: ModelSource }) => ({
    id,
    judge,
    ...options,
  }),
  /** A rule that the app's QualityCheckProvider answers. */
  provided: (id: string, options?: CheckOptions) => ({ id, provided: true as const, ...options }),
}
