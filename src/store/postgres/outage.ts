import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { messageOf, PawlError } from '../../core/errors.ts'

/** How long an outage is waited out. A restart or a failover takes less. */
const PATIENCE = 30_000
const LONGEST_PAUSE = 500

/**
 * The SQLSTATE classes for a broken connection, a deadlock, exhausted resources and a shutdown, and the code
 * for a primary that has become a replica.
 */
const PASSING = /^(08|40|53|57P|25006)/

export type Persist = <T>(work: () => Promise<T>) => Promise<T>

/** An error that is not the server's own is the connection's. */
function isPassing(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return !PawlError.is(error)
  // This one says that a deletion and a new use of one blob have crossed.
  return PASSING.test(error.code ?? '') || error.constraint === 'blob_in_use'
}

/** Repeats work through an outage. `waits` may overrule our patience, either way. */
export function persistence(label: string, waits: () => boolean | undefined): Persist {
  return async (work) => {
    let giveUpAt: number | undefined
    for (let pause = 10; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      try {
        return await work()
      } catch (error) {
        giveUpAt ??= performance.now() + PATIENCE
        if (!isPassing(error) || !(waits() ?? performance.now() < giveUpAt)) throw storeError(label, error)
      }
      await sleep(pause)
    }
  }
}

export function storeError(label: string, cause: unknown): PawlError {
  if (PawlError.is(cause)) return cause
  // A host with several addresses fails with one error for each, and no message of its own.
  const why = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause)
  return new PawlError('store_unavailable', `The store ${label} can't be used: ${why}.`, { cause })
}
