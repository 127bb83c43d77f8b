import { resolve } from 'node:path'
import { PawlError } from '../core/errors.ts'
import { sqlStore } from './sql-store.ts'
import type { Store } from './store.ts'

export const DEFAULT_STORE = '.pawl/pawl.db'

export const isPostgres = (location: string) => /^\s*postgres(ql)?:/i.test(location)

export async function openStore(location: string): Promise<Store> {
  if (isPostgres(location)) {
    const { openPostgres } = await import('./postgres/database.ts')
    return sqlStore(await openPostgres(location))
  }
  const scheme = /^([a-z][\w+:]*):\/\//i.exec(location)?.[1]
  if (scheme) {
    throw new PawlError('invalid_argument', `A store is a file or a postgres:// URL, not a ${scheme}:// URL.`)
  }
  if (location === ':memory:' || !location) {
    throw new PawlError('invalid_argument', 'A store must outlive its process, so give it a file.')
  }
  const { openSqlite } = await import('./sqlite.ts')
  return openSqlite(resolve(location))
}
