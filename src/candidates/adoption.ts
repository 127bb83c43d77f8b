import type { Adopted } from '../application/definition.ts'
import { PawlError } from '../core/errors.ts'
import type { Json } from '../core/json.ts'
import { DENIED_TOO_LATE, unknownOutcome } from '../core/pending.ts'
import { type Candidate, candidateIn, type Trace } from '../core/state.ts'
import { isGated, perform } from '../runner/effects.ts'
import type { Session } from '../runner/session.ts'
import { readCandidate } from './bodies.ts'

/** The value that a schema rule parsed, if there is one, and otherwise the text. */
export function outputOf({ validations }: Candidate, content: string): Json {
  const typed = validations.at(-1)?.results.findLast((result) => result.value !== undefined)
  return typed ? (typed.value as Json) : content
}

/** Takes the accepted result one step nearer to being adopted. Its body is verified before every step. */
export async function adopt(session: Session, root: Trace, handle: string): Promise<unknown> {
  const candidate = candidateIn(session.state, handle)
  const content = await readCandidate(session, candidate.ref)
  const about = { trace: root.id, candidate: handle }
  const action = session.state.snapshot.rollout ? undefined : session.binding.adoption
  const operation = root.adoption

  if (!operation) {
    if (!action) return session.append({ type: 'candidate.adopted', ...about })
    // Every copy of the run has the candidate's id, so a target can tell that they adopt the same result.
    const id = candidate.adoption ? session.newId() : candidate.ref.id
    return session.append({ type: 'adoption.requested', ...about, operation: id, content })
  }
  const { decided } = operation
  if (decided && !decided.ok) {
    if (operation.intent) return session.append(unknownOutcome(operation, DENIED_TOO_LATE))
    const error = { code: 'adoption_denied', message: decided.message }
    return session.append({ type: 'trace.failed', trace: root.id, error })
  }
  if (!action && !decided) throw new PawlError('adoption_failed', 'The app no longer has an `adopt`.')

  const input: Adopted = structuredClone({
    content,
    output: outputOf(candidate, content),
    candidate: candidate.ref,
  })
  const gated = !decided && !operation.approved && !!action && (await isGated(session, action, input))
  const outcome =
    decided ??
    (action &&
      (await session.observe({ kind: 'adoption', trace: root, operation }, () =>
        perform(session, operation, action, input, gated),
      )))
  if (!outcome) return
  if (!outcome.ok) {
    // Unless it was refused, its intent stays without a receipt, and a resume treats it as it would a crash.
    throw new PawlError('adoption_failed', `The adoption failed: ${outcome.message}`)
  }
  return session.append({
    type: 'candidate.adopted',
    ...about,
    operation: operation.id,
    result: outcome.value,
  })
}
