import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, rmSync, unlinkSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { storeError } from './sqlite-errors.ts'
import type { Presence } from './store.ts'

/**
 * Each owner holds a lock on a file of its own, which the kernel frees the moment that the process dies.
 * Unlike a lease it needs no clock and lasts through any pause; unlike a pid it is never reused, and it
 * works between containers. The lock is SQLite's, as Node has none.
 */
export function filePresence(store: string): Presence & { leave(): void } {
  const folder = `${store}-owners`
  let held: { name: string; lock: Sqlite.Database } | undefined
  const fileOf = (owner: string) => join(folder, encodeURIComponent(owner).replaceAll('.', '_'))

  const presence: Presence & { leave(): void } = {
    self() {
      if (held) return held.name
      const name = randomUUID()
      try {
        mkdirSync(folder, { recursive: true })
        held = { name, lock: new Sqlite(fileOf(name)).exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE') }
      } catch (error) {
        throw storeError(store, error)
      }
      return name
    },

    isSelf: (owner) => owner === held?.name,

    async isAlive(owner) {
      if (owner === held?.name) return true
      const file = fileOf(owner)
      let probe: Sqlite.Database | undefined
      try {
        // A read shares its lock with other probes, and is shut out only by the owner's.
        probe = new Sqlite(file, { readonly: true, timeout: 0 })
        probe.pragma('schema_version')
      } catch {
        return existsSync(file)
      } finally {
        probe?.close()
      }
      try {
        unlinkSync(file)
      } catch {
        // Another has removed it, or we may only read here.
      }
      return false
    },

    isDead: async (owner) => !(await presence.isAlive(owner)),

    leave() {
      held?.lock.close()
      if (held) rmSync(fileOf(held.name), { force: true })
    },
  }
  return presence
}
