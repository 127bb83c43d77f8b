import { PawlError } from '../core/errors.ts'
import type { Store, StoredRun } from '../store/store.ts'

// The store's logs, used as lists and as values. What quotes a run names it, and is deleted with it.

export const usedTasksLog = (app: string) => `used-tasks/${app}`
export const queueLog = (app: string) => `queued/${app}`
export const cycleLog = (app: string) => `cycles/${app}`

/** Appends what `decide` gives, unless that is undefined. It is asked again if the log grew in the meantime. */
export async function amend<T>(
  store: Store,
  name: string,
  decide: (length: number) => Promise<T | undefined>,
  quoted?: StoredRun,
): Promise<T | undefined> {
  for (;;) {
    const length = await store.logLength(name)
    const record = await decide(length)
    if (record === undefined || (await store.appendLog(name, length + 1, record, quoted?.key))) return record
    if (quoted && (await store.find(quoted.id))?.key !== quoted.key) {
      throw new PawlError('run_not_found', `Run ${quoted.id} was deleted.`)
    }
  }
}

export async function add<T>(store: Store, name: string, record: T, quoted?: StoredRun): Promise<void> {
  await amend(store, name, async () => record, quoted)
}

export async function recall<T>(store: Store, key: string): Promise<T | undefined> {
  return (await store.readLog<T>(key))[0]
}

/** Keeps a value unless the key has one, and gives the one that it then has. */
export async function keep<T>(store: Store, key: string, value: T, quoted?: StoredRun): Promise<T> {
  await store.appendLog(key, 1, value, quoted?.key)
  return (await recall<T>(store, key)) ?? value
}
