import { eventOf, type RunEvent } from '../events/run-event.ts'
import type { Store, StoredRun } from '../store/store.ts'

/** A way to read any page of a run's events. It never strays into a later run with the same id. */
export async function eventPage(store: Store, { id, key }: StoredRun) {
  const [first] = await store.read(key, 0, 1)
  const nonce = first?.type === 'run.created' ? first.nonce : ''
  return async (after: number, limit: number): Promise<RunEvent[]> =>
    (await store.read(key, after, limit)).map((entry) => eventOf(id, nonce, entry))
}
