import { guardDraftsReported } from '../core/drafts.ts'
import { PawlError } from '../core/errors.ts'
import { guardReviewed } from '../core/guard.ts'
import { hashOf } from '../core/hash.ts'
import { checksFor } from '../core/plan.ts'
import { type ArtifactRef, type CandidateRef, handleIn } from '../core/protocol.ts'
import type { RecordOf } from '../core/records.ts'
import { type Answer, candidateIn, type RunState, roleOf, type Trace } from '../core/state.ts'
import { adviceOf } from '../core/wording.ts'
import type { Session } from '../runner/session.ts'
import { keepCandidate } from './bodies.ts'

/** Keeps a new version's body, and gives the record that submits it. */
export async function draftCandidate(
  session: Session,
  trace: Trace,
  { id, text }: Answer,
  parent?: CandidateRef,
): Promise<RecordOf<'candidate.submitted'>> {
  const ref: CandidateRef = {
    id,
    handle: handleIn(trace.id, 'c', trace.candidates.length + 1),
    owner: trace.id,
    contractHash: trace.contractHash,
    artifact: { hash: hashOf(text), length: text.length },
    ...(parent && { parent: parent.id }),
  }
  await keepCandidate(session, ref, text)
  return { type: 'candidate.submitted', trace: trace.id, ref, changes: session.workspace?.changes() }
}

/** What is cited is stored with the report and read to validate it, so earlier turns' are left out unless a check reads them. */
function citedByDefault({ snapshot }: RunState, trace: Trace): ArtifactRef[] {
  const checks = checksFor(snapshot.declaration, trace)
  return trace.artifacts.slice(checks.some(({ scope }) => scope !== 'output') ? 0 : trace.earlierArtifacts)
}

/** A report binds the contract, the progress revision and its materials exactly as they are now. */
export function reportOf(
  state: RunState,
  trace: Trace,
  chosen: { summary: string; candidates: CandidateRef[]; selected: string; artifacts?: ArtifactRef[] },
): RecordOf<'report.submitted'> {
  const { artifacts = citedByDefault(state, trace), ...rest } = chosen
  const report = {
    ...rest,
    artifacts,
    contractHash: trace.contractHash,
    progressRevision: trace.progress.length,
  }
  return { type: 'report.submitted', trace: trace.id, report }
}

/** A plain final answer is a report with one candidate. A repaired answer descends from the one that failed. */
export async function reportAnswer(session: Session, trace: Trace, answer: Answer): Promise<unknown> {
  try {
    guardReviewed(session.state, trace)
    if (roleOf(session.state, trace).drafts) guardDraftsReported(session.state, trace)
  } catch (error) {
    if (!PawlError.is(error)) throw error
    return session.append({ type: 'answer.refused', trace: trace.id, reason: adviceOf(error) })
  }
  const last = trace.candidates.at(-1)
  const previous = last ? candidateIn(session.state, last).ref : undefined
  const parent = previous?.contractHash === trace.contractHash ? previous : undefined
  // Where the work is on files, the result is what was done to them, and the answer only tells of it.
  const workspace = !trace.parent && session.state.snapshot.declaration.workspace?.edits && session.workspace
  const [text, summary] = workspace ? [await workspace.diff(), answer.text] : [answer.text, '']
  const submitted = await draftCandidate(session, trace, { id: answer.id, text }, parent)
  const { ref } = submitted
  return session.append(
    submitted,
    reportOf(session.state, trace, { summary, candidates: [ref], selected: ref.handle }),
  )
}
