import type { RuleScope } from './declaration.ts'
import type { Attachment } from './files.ts'
import type { Json } from './json.ts'

/** The revision of the task protocol that new traces follow. */
export const PROTOCOL_REVISION = 3

/** The root trace's id. Its children are `t1`, `t2`, theirs `t1.1`, and so on. */
export const ROOT = 'root'

export interface TaskContract {
  objective: string
  acceptance?: string[]
  constraints?: string[]
  inputs?: Json
  files?: Attachment[]
}

export interface TaskProgress {
  phase: string
  questions?: string[]
  blockers?: string[]
  findings?: string[]
  hypotheses?: string[]
  work_items?: { title: string; done?: boolean }[]
  rationale?: string
}

export interface TaskProgressRevision extends TaskProgress {
  revision: number
}

export interface ArtifactRef {
  /** The short name that models use. */
  handle: string
  hash: string
  length: number
  /** The call that made it. */
  operation: string
  tool: string
}

export interface CandidateRef {
  /** Unique across runs, and the same when a crashed submission is redone. */
  id: string
  handle: string
  owner: string
  contractHash: string
  artifact: { hash: string; length: number }
  /** The id of the candidate that this one was forked from. */
  parent?: string
}

export interface TaskReport {
  summary: string
  contractHash: string
  progressRevision: number
  artifacts: ArtifactRef[]
  candidates: CandidateRef[]
  /** The handle of the candidate that decides acceptance. */
  selected: string
}

export interface RuleResult {
  rule_id: string
  version: string
  scope: RuleScope
  verdict: 'pass' | 'fail' | 'error' | 'not_run'
  reason?: string
  /** A schema rule's typed output. */
  value?: Json
  /** The hash of what the rule read of the report. Rules of the `output` scope read none of it. */
  basis?: string
}

export interface ValidationResult {
  candidate: string
  planHash: string
  passed: boolean
  results: RuleResult[]
}

export interface TaskReview {
  decision: 'accept' | 'revise' | 'reject'
  notes?: string
}

/** A handle that is unique in the run, though each trace counts on its own. */
export function handleIn(trace: string, letter: 'a' | 'c', ordinal: number): string {
  return trace === ROOT ? `${letter}${ordinal}` : `${trace}-${letter}${ordinal}`
}

export function childId(parent: string, ordinal: number): string {
  return parent === ROOT ? `t${ordinal}` : `${parent}.${ordinal}`
}

/** The tools that Pawl itself offers. No app may take one of these names. */
export const PROTOCOL_TOOLS = [
  'update_task_progress',
  'delegate_task',
  'review_task',
  'submit_candidate',
  'fork_candidate',
  'submit_task_report',
  'ask_human',
  'read_artifact',
  'load_skill',
] as const
