import type { Failure } from '../core/errors.ts'
import type { Entry, RunRecord } from '../core/records.ts'
import type { LedgerRecord } from '../improve/cycle/ledger.ts'
import type { ModelProgress } from '../models/types.ts'

/** A stored record, as the world outside sees it. */
export type RunEvent = RunRecord & {
  seq: number
  at: number
  run: string
  /** Names this run for good: a later run with the same id has another. */
  run_key: string
  /** Unique, and the same however often the event is delivered. */
  event_key: string
}

/** What is going on at this moment. These are never stored, and so have no `seq`. */
export type LiveEvent = { run: string; trace: string } & (
  | ModelProgress
  | { type: 'effect.awaited'; name: string; until: number }
  /** From the in-run cycle, whose records are kept in the app's ledger and not with the run. */
  | { type: 'cycle.recorded'; record: LedgerRecord }
  | ({ type: 'cycle.warned' } & Failure)
)

export const runKeyOf = (id: string, nonce: string) => `${id}:${nonce}`

export function eventOf(run: string, nonce: string, { joined: _, ...entry }: Entry): RunEvent {
  const run_key = runKeyOf(run, nonce)
  return Object.assign(entry, { run, run_key, event_key: `${run_key}:${entry.seq}` })
}
