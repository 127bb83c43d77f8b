import { choices, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import type { ArtifactRef, CandidateRef } from '../core/protocol.ts'
import type { RunState } from '../core/state.ts'
import { type Host, withJournal } from '../runtime/host.ts'

/** The text of a candidate or an artifact, from the store or else from the app's own service. */
export async function bodyOf(host: Host, state: RunState, ref: CandidateRef | ArtifactRef): Promise<string> {
  const { services } = host.registry.latest(state.snapshot.application.id)?.app ?? {}
  const isCandidate = 'artifact' in ref
  const hash = isCandidate ? ref.artifact.hash : ref.hash
  const content =
    (await host.store.blob(hash)) ??
    (await (isCandidate ? services?.candidates?.get(ref) : services?.artifacts?.get(ref)))
  if (content === undefined) {
    throw new PawlError('body_not_found', `The text of ${ref.handle} is not in the store.`, {
      hint: 'If the app keeps it in a service of its own, start the server with that app.',
    })
  }
  if (hashOf(content) === hash) return content
  throw new PawlError('body_altered', `The text of ${ref.handle} no longer matches its hash.`)
}

export function findBody(host: Host, id: string, handle: string): Promise<{ content: string }> {
  return withJournal(host, id, async ({ state }) => {
    const ref = state.candidates.get(handle)?.ref ?? state.artifacts.get(handle)
    if (ref) return { content: await bodyOf(host, state, ref) }
    const valid = choices([...state.candidates.keys(), ...state.artifacts.keys()])
    throw new PawlError('body_not_found', `Run ${id} has no candidate or artifact "${handle}". ${valid}`)
  })
}
