import type { Database } from './database.ts'
import type { Store } from './store.ts'

/** How soon an owner that is writing nothing hears of a stop, a cancel or a decision. */
const INTERVAL = 200

const OWNED =
  'SELECT key, (SELECT max(seq) FROM entries WHERE run = runs.key) AS length FROM runs WHERE owner = ?'

/** One query serves all the runs that we own, so waiting on a thousand models costs the same as on one. */
export function watcher(database: Database): Store['watch'] {
  const watches = new Set<{ key: number; listener: (length?: number) => void }>()
  let timer: NodeJS.Timeout | undefined
  let polling = false

  async function poll(): Promise<void> {
    if (polling) return
    polling = true
    const asked = [...watches]
    // A listener that gets no length reads its journal, and so meets the error itself.
    const rows = await database
      .query<{ key: number; length: number }>(OWNED, database.presence.self())
      .catch(() => [])
    polling = false
    const lengths = new Map(rows.map(({ key, length }) => [key, length]))
    for (const watch of asked) if (watches.has(watch)) watch.listener(lengths.get(watch.key))
  }

  return (key, listener) => {
    const watch = { key, listener }
    if (watches.size === 0) timer = setInterval(poll, INTERVAL)
    watches.add(watch)
    return () => {
      watches.delete(watch)
      if (watches.size === 0) clearInterval(timer)
    }
  }
}
