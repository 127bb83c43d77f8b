import type { CheckSubject } from '../application/checks.ts'
import type { RuleScope } from '../core/declaration.ts'
import { hashOf } from '../core/hash.ts'
import type { ArtifactRef, CandidateRef, TaskReport } from '../core/protocol.ts'
import type { Trace } from '../core/state.ts'

export type Subject = Omit<CheckSubject, 'signal'>

/** One candidate of one report, with its body. */
export interface Submission {
  trace: Trace
  report: TaskReport
  ref: CandidateRef
  content: string
  read(cited: ArtifactRef): Promise<string>
}

/** All that a rule of this scope may see. */
export async function subjectFor(
  { trace, report, ref, content, read }: Submission,
  scope: RuleScope,
): Promise<Subject> {
  const subject: Subject = {
    content,
    candidate: structuredClone(ref),
    contract: structuredClone(trace.contract),
  }
  if (scope === 'output') return subject
  if (scope === 'task')
    subject.report = { summary: report.summary, progressRevision: report.progressRevision }
  subject.artifacts = []
  for (const cited of report.artifacts) {
    subject.artifacts.push({ handle: cited.handle, tool: cited.tool, content: await read(cited) })
  }
  return subject
}

/** The hash of what a rule of this scope sees of a report. Its verdict holds while that stays the same. */
export function basisOf(
  { artifacts, summary, progressRevision }: TaskReport,
  scope: RuleScope,
): string | undefined {
  if (scope === 'output') return undefined
  return hashOf(scope === 'evidence' ? artifacts : [artifacts, summary, progressRevision])
}
