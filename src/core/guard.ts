import { PawlError } from './errors.ts'
import { hashOf } from './hash.ts'
import { planFor } from './plan.ts'
import { PROTOCOL_REVISION } from './protocol.ts'
import type { RunRecord } from './records.ts'
import { candidateIn, type RunState, type Trace, traceIn, unreviewedChildren } from './state.ts'

export function guardWritable(state: RunState): void {
  if (state.protocol >= PROTOCOL_REVISION) return
  throw new PawlError(
    'recursive_revision_2_read_only',
    'This run follows revision 2 of the task protocol. It can be read and exported, but not written to.',
  )
}

/**
 * The invariants of a journal. Every record passes through here on its way in, appended or imported,
 * against the state that its commit begins from.
 */
export function guard(state: RunState, record: RunRecord): void {
  switch (record.type) {
    case 'effect.started':
      // A stop or a cancel that reached the journal first wins: no effect begins after it.
      if (state.life.stopping || state.life.status === 'cancelled') {
        throw new PawlError('run_halted', 'The run was stopped before this effect could begin.')
      }
      break
    case 'progress.revised': {
      const { progress } = traceIn(state, record.trace)
      if (record.progress.revision === progress.length + 1) break
      const current = progress.length ? ` It holds: ${JSON.stringify(progress.at(-1))}` : ''
      throw new PawlError('revision_conflict', `The current revision is ${progress.length}.${current}`, {
        hint: `Send your update again with expected_revision ${progress.length}.`,
      })
    }
    case 'report.submitted':
      guardReviewed(state, traceIn(state, record.trace))
      break
    case 'review.decided':
      if (record.review.decision !== 'accept' || traceIn(state, record.child).passed) break
      throw new PawlError('report_not_validated', `${record.child} has no report that passed its checks.`, {
        hint: 'Decide "revise" or "reject".',
      })
    case 'adoption.requested':
    case 'candidate.adopted':
      guardAdoption(state, traceIn(state, record.trace), record.candidate)
  }
}

export function guardReviewed(state: RunState, trace: Trace): void {
  const unreviewed = unreviewedChildren(state, trace)
  if (unreviewed.length === 0) return
  throw new PawlError('children_unreviewed', `You have not reviewed ${unreviewed.join(', ')}.`, {
    hint: 'Call review_task for each, and then give your result again.',
  })
}

function guardAdoption(state: RunState, trace: Trace, handle: string): void {
  const { ref, validations } = candidateIn(state, handle)
  const validation = validations.at(-1)
  const reported = trace.report?.candidates.find((other) => other.handle === trace.report?.selected)
  const accepted = !trace.parent && trace.passed && validation?.passed && hashOf(reported) === hashOf(ref)
  // An adoption already under way stands even if the plan has changed since.
  const current = trace.adoption || validation?.planHash === planFor(state.snapshot.declaration, trace).hash
  if (accepted && current) return
  throw new PawlError(
    'candidate_not_validated',
    `${handle} can't be adopted: it is not the selected candidate of an accepted root report.`,
  )
}
