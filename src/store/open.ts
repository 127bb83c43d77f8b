import { resolve } from 'node:path'
import { PawlError } from '../core/errors.ts'
import { sqlStore } from './sql-store.ts'
import type { Store } from './store.ts'

export const DEFAULT_STORE = '.pawl/pawl.db'

export async function openStore(location: string): Promise<Store> {
  const scheme = /^([a-z]+):\/\//i.exec(location)?.[1]
  if (scheme) {
    throw new PawlError('invalid_argument', `A store is a file. This Pawl can't open a ${scheme}:// URL.`)
  }
  const { openSqlite } = await import('./sqlite.ts')
  return sqlStore(await openSqlite(resolve(location)))
}
