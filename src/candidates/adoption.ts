import type { Adopted } from '../application/definition.ts'
import { PawlError } from '../core/errors.ts'
import type { Json } from '../core/json.ts'
import { DENIED_TOO_LATE, unknownOutcome } from '../core/pending.ts'
import type { RunRecord } from '../core/records.ts'
import { type Candidate, candidateIn, type Operation, type Trace } from '../core/state.ts'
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
  const operation = root.adoption

  if (!operation) {
    if (!actionOf(session)) return session.append({ type: 'candidate.adopted', ...about })
    // Every copy of the run has the candidate's id, so a target can tell that they adopt the same result.
    const id = candidate.adoption ? session.newId() : candidate.ref.id
    return session.append({ type: 'adoption.requested', ...about, operation: id, content })
  }
  if (operation.decided?.ok === false) return session.append(denial(operation, operation.decided.message))

  const input = { content, output: outputOf(candidate, content), candidate: candidate.ref }
  const outcome = operation.decided ?? (await publish(session, root, operation, structuredClone(input)))
  if (!outcome) return
  // Unless it was refused, its intent stays without a receipt, and a resume treats it as it would a crash.
  if (!outcome.ok) throw new PawlError('adoption_failed', `The adoption failed: ${outcome.message}`)
  return session.append({
    type: 'candidate.adopted',
    ...about,
    operation: operation.id,
    result: outcome.value,
  })
}

const actionOf = ({ state, binding }: Session) => (state.snapshot.rollout ? undefined : binding.adoption)

function denial(operation: Operation, message: string): RunRecord {
  if (operation.intent) return unknownOutcome(operation, DENIED_TOO_LATE)
  return { type: 'trace.failed', trace: operation.trace, error: { code: 'adoption_denied', message } }
}

async function publish(session: Session, trace: Trace, operation: Operation, input: Adopted) {
  const action = actionOf(session)
  if (!action) throw new PawlError('adoption_failed', 'The app no longer has an `adopt`.')
  const gated = !operation.approved && (await isGated(session, action, input))
  return session.observe({ kind: 'adoption', trace, operation }, () =>
    perform(session, operation, action, input, gated),
  )
}
