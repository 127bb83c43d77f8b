import { setImmediate as turn } from 'node:timers/promises'
import type { RunStatus } from '../core/lifecycle.ts'
import type { Host } from '../runtime/host.ts'
import { type PendingItem, resultOf } from '../runtime/result.ts'
import type { StoredRun } from '../store/store.ts'
import type { Journals } from './journals.ts'

export interface InboxItem extends PendingItem {
  run: string
  app: string
  task: string
}

/** A run of these may have a pending item too: one branch waits while another works, fails or is stopped. */
const MAY_WAIT: RunStatus[] = ['running', 'queued', 'stopped', 'failed', 'cancelled']

/** Gives what waits for a person in the newest `limit` runs of each status. It folds only runs that have moved. */
export function inboxReader(host: Host, journals: Journals): (limit: number) => Promise<InboxItem[]> {
  let known = new Map<number, { length: number; items: InboxItem[] }>()

  async function read(run: StoredRun) {
    const last = known.get(run.key)
    if (last && last.length === (await host.store.length(run.key))) return last
    // The first look may fold hundreds of runs, and must not hold up all else meanwhile.
    await turn()
    const { id, app, task } = run
    const { state } = await journals(run)
    const items = resultOf(id, state).pending.map((item) => ({ ...item, run: id, app, task }))
    return { length: state.seq, items }
  }

  return async (limit) => {
    const seen: typeof known = new Map()
    for (const status of ['waiting' as const, ...MAY_WAIT]) {
      for (const run of await host.store.list({ statuses: [status], limit })) {
        // One damaged or deleted run must not hide the others' items. Opening it tells what is wrong.
        const reading = await read(run).catch(() => undefined)
        if (reading) seen.set(run.key, reading)
      }
    }
    known = seen
    return [...seen].sort(([a], [b]) => a - b).flatMap(([, { items }]) => items)
  }
}
