import type { Edit } from '../improve/edit.ts'
import type { AgentRole, RunConfigSnapshot, RunLimits } from './declaration.ts'
import { type Failure, PawlError } from './errors.ts'
import type { Json } from './json.ts'
import type { Lifecycle } from './lifecycle.ts'
import type { Message, Tokens } from './messages.ts'
import type {
  ArtifactRef,
  CandidateRef,
  TaskContract,
  TaskProgressRevision,
  TaskReport,
  TaskReview,
  ValidationResult,
} from './protocol.ts'
import type { Entry, Outcome, PendingKind, RecordOf } from './records.ts'
import type { FileChange, WorkspaceState } from './tree.ts'

export interface Usage {
  inputTokens: number
  outputTokens: number
  modelCalls: number
  toolCalls: number
  cachedTokens?: number
  /** Present only when the app gives prices. */
  cost?: number
}

export const noUsage = (): Usage => ({ inputTokens: 0, outputTokens: 0, modelCalls: 0, toolCalls: 0 })

export type Spent = Record<Exclude<keyof RunLimits, 'depth'>, number>

export interface Pending {
  id: string
  kind: PendingKind
  reason?: string
  expiresAt?: number
}

/** A tool call or an adoption, from the moment it is recorded until its receipt. */
export interface Operation {
  id: string
  trace: string
  name: string
  input: Json
  pending?: Pending
  approved?: boolean
  /** A person has replaced the model's arguments. */
  edited?: true
  /** The latest attempt, which may or may not have landed. */
  intent?: Intent
  /** It was copied from another run, which may perform it too. */
  inherited?: boolean
  /** An outcome that needs no act: a rejection, a denial, an answer or a settlement. */
  decided?: Outcome
}

export type Intent = Entry<RecordOf<'effect.started'>>

/** A call that failed, and may have landed all the same. */
export interface Doubt {
  operation: string
  message: string
}

export interface Call extends Operation {
  /** The provider's id. It pairs the result on the wire and keys nothing. */
  toolCallId: string
  ordinal: number
  /** The traces that this call waits for. */
  children?: string[]
  outcome?: Outcome
}

export interface Candidate {
  ref: CandidateRef
  state: 'proposed' | 'passed' | 'failed' | 'adopted' | 'discarded'
  validations: ValidationResult[]
  /** How the workspace differed from its base when this was submitted. */
  changes?: FileChange[]
  adoption?: { operation: string; result?: Json }
}

/** A plain final answer that is not yet a report. */
export interface Answer {
  text: string
  /** The id that its candidate will have. */
  id: string
}

export interface Trace {
  id: string
  role: string
  parent?: string
  depth: number
  contract: TaskContract
  contractHash: string
  messages: Message[]
  /** The contract that `messages` begins with. After a follow-up turn, it is an earlier one. */
  opening: TaskContract
  /** What the context provider said of the current contract, once it has been asked. */
  briefing?: string
  /** What stands for the history that compaction has removed. */
  summary?: string
  /** Its latest calls that changed something, which no summary is trusted to recall. */
  performed: Pick<Call, 'name' | 'input'>[]
  /** The provider's count of the tokens up to the end of the last reply. */
  counted?: number
  /** The window that overflows have shown, and how many have come since the last reply. */
  window?: number
  overflows: number
  /** Whether it has ever saved a candidate with a tool. */
  savedDraft?: true
  /** The calls of the last reply, until every one has its outcome. */
  calls: Call[]
  callCount: number
  answer?: Answer
  /** Replies in a row that could not be used. */
  discarded: number
  /** The size of the last one that was cut off, and of its request. */
  cutOff?: Tokens
  progress: TaskProgressRevision[]
  artifacts: ArtifactRef[]
  /** How many of those it made in earlier turns. */
  earlierArtifacts: number
  candidates: string[]
  children: string[]
  report?: TaskReport
  /** The verdict on `report`. */
  passed?: boolean
  review?: TaskReview
  adoption?: Operation
  failure?: Failure
}

interface Turn {
  id?: string
  contract: TaskContract
  /** Set once a later turn starts. */
  ended?: Lifecycle
}

export interface RunState {
  seq: number
  nonce: string
  protocol: number
  snapshot: RunConfigSnapshot
  snapshotHash: string
  life: Lifecycle
  /** The snapshot's limits, and over them what a person has set for this run. */
  limits: RunLimits
  raised: Partial<RunLimits>
  usage: Usage
  /** What the current turn has spent: one of `spentByTurn`. */
  spent: Spent
  spentByTurn: Spent[]
  /** When the owner last wrote. */
  activeAt: number

  // A rewind restores what is below, and keeps what is above.
  turns: Turn[]
  traces: Map<string, Trace>
  /** Those without a receipt. */
  operations: Map<string, Operation>
  /** By tool and arguments. */
  doubts: Map<string, Doubt>
  candidates: Map<string, Candidate>
  /** In a copy, the ids of the results that the original has too, and may adopt. */
  shared: Set<string>
  artifacts: Map<string, ArtifactRef>
  workspace?: WorkspaceState
  /** Whether some result was too large to show whole. */
  clipped: boolean
  /** The edits in force: the snapshot's, and those that in-run cycles have admitted. */
  harness: { readonly frozen: Edit[]; readonly patched: Edit[] }
  /** The places in a rollout's recording that are used up. */
  replayed: Set<number>
}

function found<T>(value: T | undefined, what: string): T {
  if (value === undefined)
    throw new PawlError('journal_corrupt', `The journal names ${what}, which it lacks.`)
  return value
}

export const traceIn = (state: RunState, id: string): Trace => found(state.traces.get(id), `trace ${id}`)

export const operationIn = (state: RunState, id: string): Operation =>
  found(state.operations.get(id), `operation ${id}`)

export const candidateIn = (state: RunState, handle: string): Candidate =>
  found(state.candidates.get(handle), `candidate ${handle}`)

export const roleOf = (state: RunState, trace: Trace): AgentRole =>
  found(state.snapshot.declaration.roles[trace.role], `role ${trace.role}`)

export function unreviewedChildren(state: RunState, trace: Trace): string[] {
  return trace.children.filter((id) => !traceIn(state, id).review)
}
