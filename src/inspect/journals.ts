import type { Host } from '../runtime/host.ts'
import { Journal } from '../store/journal.ts'
import type { StoredRun } from '../store/store.ts'

/** Gives a run's journal, to read and never to write. */
export type Journals = (run: StoredRun) => Promise<Journal>

const KEPT_FOR = 10_000

/** A running run is looked at again and again, so its fold is kept a while, and only what is new is read. */
export function journalsOf({ store, now }: Host): Journals {
  const kept = new Map<number, { journal: Journal; timer: NodeJS.Timeout }>()
  return async (run) => {
    const known = kept.get(run.key)
    if (known) {
      if (run.status === 'running') known.timer.refresh()
      known.journal.run.notes = run.notes
      await known.journal.refresh()
      return known.journal
    }
    const journal = await Journal.open(store, run, now)
    if (run.status === 'running') {
      kept.set(run.key, { journal, timer: setTimeout(() => kept.delete(run.key), KEPT_FOR).unref() })
    }
    return journal
  }
}
