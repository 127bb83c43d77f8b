import { type Entry, fileHashesIn } from '../core/records.ts'
import type { Store } from './store.ts'

/** The hashes of the candidates, artifacts and workspace files that a journal names, undone or not. */
export function bodyHashes(entries: readonly Entry[]): Set<string> {
  const hashes = entries.flatMap((entry) => {
    if (entry.type === 'candidate.submitted') return entry.ref.artifact.hash
    return entry.type === 'tool.finished' && entry.artifact ? entry.artifact.hash : []
  })
  return new Set([...hashes, ...entries.flatMap(fileHashesIn)])
}

/** Those of a journal's bodies that the store holds. The rest are with the app's own services. */
export async function bodiesOf(store: Store, entries: readonly Entry[]): Promise<Map<string, string>> {
  const bodies = new Map<string, string>()
  for (const hash of bodyHashes(entries)) {
    const body = await store.blob(hash)
    if (body !== undefined) bodies.set(hash, body)
  }
  return bodies
}
