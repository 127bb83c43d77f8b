import type { BodyStore } from '../application/services.ts'
import { within } from '../core/attempt.ts'
import { PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import type { ArtifactRef, CandidateRef } from '../core/protocol.ts'
import type { Session } from '../runner/session.ts'

// A body is put before the record that names it, so the journal never names one that is not there.
// Where the app brings no service of its own, the body goes into the store with that very record.

interface Shelf<Ref> {
  what: 'candidate' | 'artifact'
  service: BodyStore<Ref> | undefined
}

const candidates = ({ binding }: Session): Shelf<CandidateRef> => ({
  what: 'candidate',
  service: binding.app.services?.candidates,
})
const artifacts = ({ binding }: Session): Shelf<ArtifactRef> => ({
  what: 'artifact',
  service: binding.app.services?.artifacts,
})

export const keepCandidate = (session: Session, ref: CandidateRef, content: string) =>
  keep(session, candidates(session), ref, content)

export const keepArtifact = (session: Session, ref: ArtifactRef, content: string) =>
  keep(session, artifacts(session), ref, content)

export const readCandidate = (session: Session, ref: CandidateRef) =>
  read(session, candidates(session), ref, ref.artifact.hash)

export const readArtifact = (session: Session, ref: ArtifactRef) =>
  read(session, artifacts(session), ref, ref.hash)

async function keep<Ref>(session: Session, { what, service }: Shelf<Ref>, ref: Ref, content: string) {
  if (!service || session.state.snapshot.rollout) return session.journal.keep(content)
  // Not abortable: this may be the result of an effect, whose receipt a stop must not lose.
  await within(60_000, `Storing the ${what}`, () => service.put(structuredClone(ref), content))
}

async function read<Ref extends { handle: string }>(
  session: Session,
  shelf: Shelf<Ref>,
  ref: Ref,
  hash: string,
) {
  const { what, service } = shelf
  const stored = () => session.journal.store.blob(hash)
  // A rollout keeps its own bodies in the store, and asks the app only for those that it was seeded with.
  const own = session.state.snapshot.rollout && (await stored())
  const held =
    own ?? (service && (await session.use(`Reading the ${what}`, () => service.get(structuredClone(ref)))))
  const content = held ?? (await stored())
  if (content === undefined) throw new PawlError(`${what}_missing`, `The ${what} ${ref.handle} is missing.`)
  if (hashOf(content) !== hash) {
    throw new PawlError(`${what}_altered`, `The ${what} ${ref.handle} no longer matches its hash.`)
  }
  // An imported run brings its bodies in the store, where the app's own service has yet to find them.
  if (service && held !== content) await keep(session, shelf, ref, content)
  return content
}
