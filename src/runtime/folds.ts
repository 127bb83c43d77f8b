import { Journal } from '../store/journal.ts'
import type { Store, StoredRun } from '../store/store.ts'

const HELD_FOR = 30_000

/** Lends a run's journal, up to date, until `work` ends. Two borrowers at once have a journal each. */
export type Lend = <T>(run: StoredRun, work: (journal: Journal) => T | Promise<T>) => Promise<T>

/**
 * A run that was used a moment ago is likely to be used again: for its next turn, its next decision or the
 * next look. So its fold is kept, and then only what is new is read. A fold may be of any size, so all but
 * the latest are kept only until the garbage collector wants their room.
 */
export function keptFolds(store: Store, now: () => number): Lend {
  const kept = new Map<number, WeakRef<Journal>>()
  const collected = new FinalizationRegistry((key: number) => kept.get(key)?.deref() ?? kept.delete(key))
  let holdingLatest: NodeJS.Timeout | undefined

  function keep(journal: Journal): void {
    kept.set(journal.run.key, new WeakRef(journal))
    collected.register(journal, journal.run.key)
    clearTimeout(holdingLatest)
    holdingLatest = setTimeout(() => journal, HELD_FOR).unref()
  }

  return async (run, work) => {
    const known = kept.get(run.key)?.deref()
    kept.delete(run.key)
    const journal = await (known?.reopen(run) ?? Journal.open(store, run, now))
    // The fold lives on, so the caller gets no part of it.
    const result = structuredClone(await work(journal))
    keep(journal)
    return result
  }
}
