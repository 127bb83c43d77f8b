import type { RuleScope } from '../core/declaration.ts'
import type { ArtifactRef, CandidateRef, TaskContract } from '../core/protocol.ts'
import type { RunEvent } from '../events/run-event.ts'
import type { CheckSubject } from './checks.ts'

export type Awaitable<T> = T | PromiseLike<T>

/** Adds text to a trace's task, once for each contract. The text is journaled, so a resume sees the same. */
export interface ContextProvider {
  provide(request: {
    runId: string
    trace: string
    role: string
    contract: TaskContract
    signal: AbortSignal
  }): Awaitable<string | undefined>
}

/** Holds bodies. After a crash `put` is called again with the same ref, and `get` is checked against its hash. */
export interface BodyStore<Ref> {
  put(ref: Ref, content: string): Awaitable<unknown>
  get(ref: Ref): Awaitable<string | undefined>
}

export type ArtifactResolver = BodyStore<ArtifactRef>

export interface CandidateRepository extends BodyStore<CandidateRef> {
  /** Used when the app has no `adopt`. It must do nothing new for an operation id that it has seen. */
  adopt(ref: CandidateRef, operationId: string): Awaitable<unknown>
}

export interface QualityAnswer {
  rule_id: string
  version: string
  verdict: 'pass' | 'fail' | 'error'
  reason?: string
}

/** Answers the rules declared with `check.provided`: each one that it is asked, once, and no other. */
export interface QualityCheckProvider {
  check(
    rules: { rule_id: string; version: string; scope: RuleScope }[],
    subject: CheckSubject,
  ): Awaitable<QualityAnswer[]>
}

export interface RunEventProjector {
  /** The `seq` of the last event projected for this `run_key`, or 0. */
  cursor(runKey: string): Awaitable<number>
  /** In one transaction: skip an event already seen, update the view, and move the cursor. */
  project(event: RunEvent): Awaitable<unknown>
}

/** The app's live parts. None is ever stored, and each has a default on the store. */
export interface ApplicationServices {
  context?: ContextProvider
  artifacts?: ArtifactResolver
  candidates?: CandidateRepository
  quality?: QualityCheckProvider
  projector?: RunEventProjector
  /** Secrets for tools. Their values are hidden in whatever a tool or a check returns. */
  credentials?: Record<string, string | undefined>
}
