import { setImmediate as turn } from 'node:timers/promises'
import type { Host } from '../runtime/host.ts'
import { type PendingItem, resultOf } from '../runtime/result.ts'
import type { StoredRun } from '../store/store.ts'

export interface InboxItem extends PendingItem {
  run: string
  app: string
  task: string
}

const limit = Number.MAX_SAFE_INTEGER

/** Gives all that waits for a person, by the age of its run. It folds only runs that have moved. */
export function inboxReader({ store, lend }: Host): () => Promise<InboxItem[]> {
  let known = new Map<number, { length: number; items: InboxItem[] }>()

  async function read(run: StoredRun) {
    const last = known.get(run.key)
    if (last && last.length === (await store.length(run.key))) return last
    // The first look may fold hundreds of runs, and must not hold up all else meanwhile.
    await turn()
    const { id, app, task } = run
    return lend(run, ({ state }) => ({
      length: state.seq,
      items: resultOf(id, state).pending.map((item) => ({ ...item, run: id, app, task })),
    }))
  }

  return async () => {
    // One branch of a running run may wait while another works. If it comes to rest meanwhile, it is then asking.
    const running = await store.list({ statuses: ['running'], limit })
    const asking = await store.list({ asking: true, limit })
    const seen: typeof known = new Map()
    for (const run of [...running, ...asking].sort((a, b) => a.key - b.key)) {
      // One damaged or deleted run must not hide the others' items. Opening it tells what is wrong.
      const reading = await read(run).catch(() => undefined)
      if (reading) seen.set(run.key, reading)
    }
    known = seen
    return [...seen.values()].flatMap(({ items }) => items)
  }
}
