import type { Edit } from '../improve/edit.ts'
import type { EffectKind, RunConfigSnapshot, RunLimits } from './declaration.ts'
import type { Failure } from './errors.ts'
import type { Attachment } from './files.ts'
import type { Json } from './json.ts'
import type { ReplyPart, Tokens } from './messages.ts'
import type {
  ArtifactRef,
  CandidateRef,
  TaskContract,
  TaskProgressRevision,
  TaskReport,
  TaskReview,
  ValidationResult,
} from './protocol.ts'
import type { Extras } from './rich-result.ts'
import type { FileChange, FolderSnapshot } from './tree.ts'

export type Outcome =
  | ({ ok: true; value: Json; files?: Attachment[] } & Omit<Extras, 'files'>)
  /** `doubtful`: its effect may have landed before the error. `outage`: its server was down. */
  | { ok: false; message: string; doubtful?: true; outage?: true }

export type PendingKind = 'approval' | 'question' | 'outcome_unknown'

export type Decision =
  | { decision: 'approved'; input?: Json }
  | { decision: 'denied'; reason?: string }
  | { decision: 'expired' }
  | { decision: 'answered'; answer: string }
  | { decision: 'done'; result: Json }
  | { decision: 'not_done' }

export interface Charge {
  tokens: Tokens
  cost?: number
}

interface Binding {
  snapshot: RunConfigSnapshot
  snapshotHash: string
}

/** How an owner lets go of a run. */
export type Halt =
  | { type: 'run.completed'; output: Json }
  | { type: 'run.failed'; error: Failure }
  | { type: 'run.stopped'; error?: Failure }
  | { type: 'run.waiting' }
  | { type: 'run.queued' }

/** Records about the run as a whole. A rewind undoes none of them. */
type AboutRun =
  | ({ type: 'run.created'; nonce: string; protocol: number } & Binding)
  | { type: 'run.claimed'; owner: string }
  | { type: 'run.stopping' }
  | { type: 'run.cancelled' }
  | { type: 'run.limited'; limits: Partial<RunLimits> }
  | ({ type: 'run.migrated' } & Binding)
  | { type: 'run.rewound'; to: number; turn: number }
  | { type: 'run.copied'; how: 'fork' | 'import'; from: string }
  /** The owner's clock was set, or its machine slept. That is no time spent running. */
  | { type: 'clock.jumped'; by: number }
  | Halt

/** Records about one call, or one adoption, under its operation id. */
export type AboutOperation = { operation: string } & (
  | { type: 'pending.opened'; kind: PendingKind; reason?: string; expiresAt?: number }
  | ({ type: 'pending.resolved'; name: string; pending: string; by: string } & Decision)
  | {
      type: 'effect.started'
      name: string
      effect: EffectKind
      deadline: number
      uptime: number
      owner: string
      /** The failed call that this one repeats, and whose id the target is given. */
      repeats?: string
    }
  | { type: 'effect.withdrawn' }
  | { type: 'effect.found'; name: string; result: Json }
  | {
      type: 'tool.finished'
      name: string
      outcome: Outcome
      artifact?: ArtifactRef
      clipped?: true
      /** Its place in a rollout's recording. */
      replayed?: number
    }
  | { type: 'task.delegated'; children: { trace: string; role: string; contract: TaskContract }[] }
  | { type: 'review.decided'; child: string; review: TaskReview }
)

export type AboutTrace = { trace: string } & (
  | { type: 'context.provided'; text: string }
  /** The history is now the contract, this summary and its last `kept` messages. */
  | ({ type: 'context.compacted'; kept: number; summary: string } & Charge)
  | { type: 'context.overflowed'; window: number }
  | ({
      type: 'model.replied'
      content: ReplyPart[]
      /** One for each tool call in `content`, in order. A reply with none has one for its answer. */
      operations: string[]
      rejected?: Record<string, string>
    } & Charge)
  | ({ type: 'model.discarded'; reason: 'length' | 'empty' | 'refused' } & Charge)
  | ({ type: 'judge.replied'; rule_id: string } & Charge)
  | { type: 'progress.revised'; progress: TaskProgressRevision }
  | { type: 'candidate.submitted'; ref: CandidateRef; changes?: FileChange[] }
  | { type: 'answer.refused'; reason: string }
  | { type: 'report.submitted'; report: TaskReport }
  | { type: 'candidate.validated'; validation: ValidationResult }
  | { type: 'report.validated'; passed: boolean }
  | { type: 'repair.requested'; feedback: string }
  | { type: 'adoption.requested'; operation: string; candidate: string; content: string }
  | { type: 'candidate.adopted'; candidate: string; operation?: string; result?: Json }
  | { type: 'trace.failed'; error: Failure }
)

export type RunRecord =
  | AboutRun
  | AboutOperation
  | AboutTrace
  | ({ type: 'workspace.opened' } & FolderSnapshot)
  | { type: 'harness.patched'; edits: Edit[] }
  | { type: 'turn.started'; turn: number; id?: string; contract: TaskContract }

/** A record at its place in a journal. */
export type Entry<R = RunRecord> = R & {
  seq: number
  at: number
  /** The next entry was written in the same commit, so no rewind or fork may cut here. */
  joined?: true
}

export type RecordOf<Type extends RunRecord['type']> = Extract<RunRecord, { type: Type }>

/** Gives the records of one commit their places, after the entry numbered `after`. */
export function stamp(records: readonly RunRecord[], after: number, at: number): Entry[] {
  return records.map((record, index) => {
    const entry: Entry = { seq: after + 1 + index, at, ...record }
    if (index < records.length - 1) entry.joined = true
    return entry
  })
}

/** The bodies of the workspace's files that a record brings into a run. */
export function fileHashesIn(record: RunRecord): string[] {
  if (record.type === 'workspace.opened') return record.files.map(([, { hash }]) => hash)
  const changes = record.type === 'tool.finished' && record.outcome.ok && record.outcome.changes
  return changes ? changes.flatMap(({ after }) => after?.hash ?? []) : []
}
