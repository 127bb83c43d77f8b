import { PawlError } from '../core/errors.ts'
import type { Database } from './database.ts'
import type { Store } from './store.ts'

// A checksum speaks only for a row that is found. SQLite has none for its pages, and one changed bit in an index
// can hide a run, or the end of its journal, with no error. Either would have the run's effects done again. So
// before we believe that something is absent, we look for it by a second way.

const keyBy = (index: string) => `(SELECT key FROM runs INDEXED BY ${index} WHERE id = ?)`
const INDEXES_AGREE = `SELECT ${keyBy('sqlite_autoindex_runs_1')} IS ${keyBy('runs_by_id_again')} AS agree`

export function crossChecked(store: Store, database: Database, file: string): Store {
  const damaged = (what: string) =>
    new PawlError('store_corrupt', `The store ${file} is damaged: ${what}.`, { hint: 'Restore a backup.' })

  async function witnessed(key: number): Promise<number> {
    const [run] = await database.query<{ changed: number }>('SELECT changed FROM runs WHERE key = ?', key)
    return run?.changed ?? 0
  }

  return {
    ...store,

    async find(id) {
      const run = await store.find(id)
      if (run?.id === id) return run
      const [indexes] = await database.query<{ agree: number }>(INDEXES_AGREE, id, id)
      if (run || !indexes?.agree) throw damaged(`its index has lost the run "${id}"`)
      return undefined
    },

    async read(key, after = 0, limit) {
      const least = await witnessed(key)
      const entries = await store.read(key, after, limit)
      const last = after + entries.length
      // The run may have been deleted between the two reads.
      if (entries.length === limit || last >= least || !(await witnessed(key))) return entries
      throw damaged(`a journal ends at entry ${last}, and had ${least} or more`)
    },
  }
}
