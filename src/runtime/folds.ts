import { Journal } from '../store/journal.ts'
import type { Store, StoredRun } from '../store/store.ts'

const KEPT_FOR = 30_000
/** The most entries whose folds are kept. However short a run is, it counts for a share of them. */
const MOST_ENTRIES = 100_000
const LEAST_WEIGHT = 500

/** Lends a run's journal, up to date, until `work` ends. Two borrowers at once have a journal each. */
export type Lend = <T>(run: StoredRun, work: (journal: Journal) => T | Promise<T>) => Promise<T>

/**
 * A run that was used a moment ago is likely to be used again: for its next turn, its next decision or the
 * next look. So its fold is kept a while, and then only what is new is read.
 */
export function keptFolds(store: Store, now: () => number): Lend {
  /** The longest unused first. */
  const kept = new Map<number, { journal: Journal; weight: number; timer: NodeJS.Timeout }>()
  let total = 0

  function take(key: number): Journal | undefined {
    const { journal, weight = 0, timer } = kept.get(key) ?? {}
    kept.delete(key)
    total -= weight
    clearTimeout(timer)
    return journal
  }

  function keep(journal: Journal): void {
    const { key } = journal.run
    const weight = Math.max(journal.state.seq, LEAST_WEIGHT)
    take(key)
    for (const oldest of kept.keys()) {
      if (total + weight <= MOST_ENTRIES) break
      take(oldest)
    }
    kept.set(key, { journal, weight, timer: setTimeout(take, KEPT_FOR, key).unref() })
    total += weight
  }

  return async (run, work) => {
    const journal = await (take(run.key)?.reopen(run) ?? Journal.open(store, run, now))
    // The fold lives on, so the caller gets no part of it.
    const result = structuredClone(await work(journal))
    keep(journal)
    return result
  }
}
