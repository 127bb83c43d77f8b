import type { Store } from '../store/store.ts'

/** Appends what `decide` makes of a log as it stands, atomically. It appends nothing for undefined.
 * A caller that amends often passes the same `records`, and then only what is new is read. */
export async function amend<T>(
  store: Store,
  name: string,
  decide: (records: readonly T[]) => T | undefined,
  records: T[] = [],
) {
  for (;;) {
    for (const record of await store.readLog<T>(name, records.length)) records.push(record)
    const next = decide(records)
    if (next === undefined || (await store.appendLog(name, records.length + 1, next))) return next
  }
}

export async function recall<T>(store: Store, key: string): Promise<T | undefined> {
  return (await store.readLog<T>(key))[0]
}

/** Keeps a value unless the key has one, and gives the one that it then has. */
export async function keep<T>(store: Store, key: string, value: T): Promise<T> {
  await store.appendLog(key, 1, value)
  return (await recall<T>(store, key)) as T
}
