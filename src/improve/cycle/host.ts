import type { Failure } from '../../core/errors.ts'
import type { Edit } from '../edit.ts'
import type { Harness } from '../harness.ts'
import type { ProposePrompt, Tried } from '../propose/prompt.ts'
import type { ModelReply } from '../propose/propose.ts'
import type { BodyRef, EditBody } from './bodies.ts'
import type { LedgerRecord } from './ledger.ts'
import type { CycleSettings } from './settings.ts'
import type { Incident } from './trigger.ts'

export interface TokenCount {
  count: number
  /** False when any part of the count is an estimate. */
  measured: boolean
}

/** One isolated rollout of the failing task, under the run's harness plus `edit`. */
export interface Arm {
  /** Different for every arm of every cycle. */
  id: string
  /** A control's edit is filler. The agent must not be able to tell which kind of arm it is in. */
  edit: Edit
  /** Start from the journal up to the step that holds this position. Without one, from the task alone. */
  before: number | undefined
  /** An arm that reaches a limit is stopped, and reported with `answered: false`. */
  maxSteps: number
  maxTokens: number
  signal: AbortSignal
}

/** What the arm itself did, not counting the history that it was seeded with. */
export type ArmResult =
  | {
      /** Tool calls in order, with `operation` as in a Setback. */
      calls: readonly { operation: string; ok: boolean }[]
      /** Whether it ended with an answer that passed the app's checks, if it has any. */
      answered: boolean
      /** Model replies. */
      steps: number
      tokens: TokenCount
    }
  /** The arm proves nothing either way: it met an outage, or needed a tool that a rollout may not run. */
  | { invalid: string; tokens: TokenCount }

/** Everything that one cycle needs from the runtime around it. */
export interface CycleHost {
  /** The failing run or session. */
  taskId: string
  task: string
  /** As it stands, with the edits that earlier cycles admitted to this run. */
  harness: Harness
  /** The size of one model request at the point of failure. */
  context: TokenCount
  /** Edits that certification has ruled on, oldest first. */
  tried(): Promise<readonly Tried[]>
  /** Throws when the model can't be reached. */
  ask(prompt: ProposePrompt, signal: AbortSignal): Promise<ModelReply>
  /** Whether an arm can put this edit in effect. One that can't is still queued for certification. */
  canProbe(edit: Edit): boolean
  /** Settles soon after `arm.signal` aborts. */
  runArm(arm: Arm): Promise<ArmResult>
  /** Durable when it resolves. A body is keyed by its `candidateId` and `operation` together. */
  putBody(body: EditBody): Promise<void>
  /** The stored value, unchecked, or undefined. */
  getBody(ref: BodyRef): Promise<unknown>
  /** Durably notes that these tasks are spent, so that no race counts them as unseen. */
  markUsed(taskHashes: string[]): Promise<void>
  /** Keeps an admissible edit for certification. The same edit may come again. */
  queue(body: EditBody): Promise<void>
  /** Reads the last record's id and durably appends the built record, as one atomic step. */
  append(build: (previousId: string | null) => LedgerRecord): Promise<LedgerRecord>
  /** Puts admitted edits in effect from the run's next step until its end. */
  patch(edits: readonly Edit[]): void | Promise<void>
  emit(record: LedgerRecord): void
  warn(failure: Failure): void
  now(): number
  uuid(): string
}

/** What every stage of one cycle works from. */
export interface Cycle {
  id: string
  host: CycleHost
  settings: CycleSettings
  incident: Incident
  signal: AbortSignal
}
