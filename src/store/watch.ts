import { setTimeout as sleep } from 'node:timers/promises'
import type { Database } from './database.ts'

/** How soon an owner that is writing nothing hears of a stop, a cancel or a decision. */
const INTERVAL = 200
const GIVE_WAY = 1000

const OWNED = `
  SELECT key, knocks, (SELECT max(seq) FROM entries WHERE run = runs.key) AS length FROM runs WHERE owner = ?`

interface Row {
  key: number
  knocks: number
  length: number
}

interface Watch {
  listener(length?: number): void
  knocks?: number
  pause?: Promise<unknown>
}

/** Watches the runs that we own. One query serves them all, so a thousand cost the same as one. */
export function watcher(database: Database, commit: Database['commit']) {
  const watches = new Map<number, Watch>()
  let timer: NodeJS.Timeout | undefined
  let polling = false

  async function poll(): Promise<void> {
    if (polling) return
    polling = true
    const asked = [...watches]
    // A listener that gets no length reads its journal, and so meets the error itself.
    const rows = await database.query<Row>(OWNED, database.presence.self()).catch(() => [])
    polling = false
    const byKey = new Map(rows.map((row) => [row.key, row]))
    for (const [key, watch] of asked) if (watches.get(key) === watch) tell(watch, byKey.get(key))
  }

  function tell(watch: Watch, row?: Row): void {
    watch.listener(row?.length)
    watch.knocks ??= row?.knocks
    // A single knock is bad luck, and its author has since got through.
    if (!row || row.knocks - (watch.knocks ?? 0) < 2) return
    watch.knocks = row.knocks
    watch.pause ??= sleep(GIVE_WAY).then(() => (watch.pause = undefined))
  }

  async function knock(key: number): Promise<false> {
    await commit([['UPDATE runs SET knocks = knocks + 1 WHERE key = ?', key]], false)
    return false
  }

  return {
    watch(key: number, listener: Watch['listener']): () => void {
      if (watches.size === 0) timer = setInterval(poll, INTERVAL)
      watches.set(key, { listener })
      return () => {
        watches.delete(key)
        if (watches.size === 0) clearInterval(timer)
      }
    },

    /**
     * An owner that writes without a pause would win every race for the next seq, and could never be
     * stopped. So anyone else who loses one knocks, and an owner that hears knocking gives way.
     */
    fairly(key: number, append: () => Promise<boolean>): Promise<boolean> {
      const watch = watches.get(key)
      if (watch) return watch.pause ? watch.pause.then(append) : append()
      return append().then((stored) => stored || knock(key))
    },
  }
}
