import type { LedgerRecord } from '../improve/cycle/ledger.ts'
import { distinctEdits, type Edit } from '../improve/edit.ts'
import type { RaceProgress } from '../improve/race/run.ts'
import type { Store } from '../store/store.ts'
import { type EvalRecord, evalsOf } from './evals.ts'
import { cycleLog, queueLog } from './logs.ts'
import { type Race, racesOf, wavesOf } from './races.ts'

/** What has been measured and tried for one app. Each list is oldest first. */
export interface Activity {
  evals: EvalRecord[]
  /** `progress` has an item for each wave of rollouts so far. */
  races: (Race & { progress: RaceProgress[] })[]
  /** The ledger of in-run cycles. */
  cycles: LedgerRecord[]
  /** The edits that those cycles left for certification. */
  queued: Edit[]
}

export async function activityOf(store: Store, app: string): Promise<Activity> {
  const races = await racesOf(store, app)
  return {
    evals: await evalsOf(store, app),
    races: await Promise.all(
      races.map(async (race) => ({ ...race, progress: await wavesOf(store, app, race) })),
    ),
    cycles: await store.readLog(cycleLog(app)),
    queued: distinctEdits(await store.readLog(queueLog(app))),
  }
}
