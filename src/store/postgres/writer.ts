import { randomUUID } from 'node:crypto'
import pLimit from 'p-limit'
import type { DatabaseError, Pool } from 'pg'
import { PawlError } from '../../core/errors.ts'
import type { Statement } from '../database.ts'
import { runBatch } from './batch.ts'
import type { Persist } from './outage.ts'

type Verdict = 'committed' | 'repeated' | 'conflict'

/**
 * Commits, one at a time, and each exactly once however often the connection breaks. Every transaction
 * states its own number, and the database counts along. So one whose acknowledgement was lost can simply be
 * sent again, and a database that has lost what it acknowledged is found out before we build on the gap.
 */
export function openWriter(pool: Pool, persist: Persist) {
  const name = randomUUID()
  const inTurn = pLimit(1)
  let count = 0
  /** We gave up on the last transaction, which may have landed or may yet. */
  let inDoubt = false

  async function send(statements: Statement[]): Promise<boolean> {
    const numbering: Statement[] = [
      ['INSERT INTO writers (name) VALUES (?) ON CONFLICT DO NOTHING', name],
      ['UPDATE writers SET counted = counted + 1, claimed = ? WHERE name = ?', count + 1, name],
    ]
    inDoubt = true
    const verdict = await persist(() =>
      runBatch(pool, [...numbering, ...statements]).then((): Verdict => 'committed', verdictOf),
    )
    inDoubt = false
    if (verdict === 'conflict') return false
    count++
    // A commit cut short while it waited for a standby shows here all the same. A new one waits for both.
    return verdict === 'committed' || send([])
  }

  return {
    commit: (statements: Statement[]): Promise<boolean> =>
      inTurn(async () => {
        // An empty transaction under the same number either finds it there or shuts it out.
        if (inDoubt) await send([])
        return send(statements)
      }),

    async close(): Promise<void> {
      if (count && !inDoubt)
        await runBatch(pool, [['DELETE FROM writers WHERE name = ?', name]]).catch(() => {})
      await pool.end()
    },
  }
}

function verdictOf(error: DatabaseError): Verdict {
  if (error.constraint === 'none_repeated') return 'repeated'
  if (error.constraint === 'none_lost') {
    throw new PawlError('store_rolled_back', 'The store has lost commits that it had acknowledged.', {
      hint: 'It was restored, or failed over to a replica that was behind. Restart this process.',
    })
  }
  const isConflict = error.code?.startsWith('23') && error.constraint !== 'blob_in_use'
  if (isConflict) return 'conflict'
  throw error
}
