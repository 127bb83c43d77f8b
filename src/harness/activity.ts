import type { LedgerRecord } from '../improve/cycle/ledger.ts'
import type { Edit } from '../improve/edit.ts'
import type { Contender } from '../improve/race/preregistration.ts'
import type { Report } from '../improve/race/report.ts'
import type { RaceProgress } from '../improve/race/run.ts'
import type { Host } from '../runtime/host.ts'
import type { Store } from '../store/store.ts'
import type { Evaluation } from './evaluate.ts'
import { amend, recall } from './logs.ts'

// What has been measured and tried for one app, for people to look at and for later proposals to learn from.

export type EvalRecord = Evaluation & { id: string; at: number }

interface RaceStart {
  id: string
  at: number
  contenders: readonly Contender[]
}

export interface RaceRecord extends RaceStart {
  /** One for each wave of rollouts so far. */
  progress: RaceProgress[]
  /** Absent while it runs or is paused. */
  report?: Report
}

export interface Activity {
  evals: EvalRecord[]
  races: RaceRecord[]
  /** The ledger of in-run cycles. */
  cycles: LedgerRecord[]
  /** The edits that those cycles left for certification. */
  queued: Edit[]
}

export const cycleLog = (app: string) => `cycles/${app}`
export const usedTasksLog = (app: string) => `used-tasks/${app}`
export const queueLog = (app: string) => `queued/${app}`

export async function noteEval({ store, now }: Host, app: string, id: string, evaluation: Evaluation) {
  await amend<EvalRecord>(store, `evals/${app}`, (evals) => {
    const repeated = evals.some((earlier) => earlier.id === id && earlier.errors === evaluation.errors)
    return repeated ? undefined : { ...evaluation, id, at: now() }
  })
}

/** A resumed race reports its earlier waves again, and each keeps its place. */
export async function noteWave(
  { store, now }: Host,
  app: string,
  race: Omit<RaceStart, 'at'>,
  wave: number,
  progress: RaceProgress,
) {
  if (wave === 1) {
    await amend<RaceStart>(store, `races/${app}`, (races) =>
      races.some(({ id }) => id === race.id) ? undefined : { ...race, at: now() },
    )
  }
  await store.appendLog(`waves/${race.id}`, wave, progress)
}

export async function noteReport(store: Store, race: string, report: Report): Promise<void> {
  await store.appendLog(`race-report/${race}`, 1, report)
}

export async function reportsOf(store: Store, app: string): Promise<(RaceStart & { report?: Report })[]> {
  const races = await store.readLog<RaceStart>(`races/${app}`)
  return Promise.all(
    races.map(async (race) => ({ ...race, report: await recall<Report>(store, `race-report/${race.id}`) })),
  )
}

/** Each list is oldest first. */
export async function activityOf(store: Store, app: string): Promise<Activity> {
  const races = (await reportsOf(store, app)).map(async (race) => ({
    ...race,
    progress: await store.readLog<RaceProgress>(`waves/${race.id}`),
  }))
  return {
    evals: await store.readLog(`evals/${app}`),
    races: await Promise.all(races),
    cycles: await store.readLog(cycleLog(app)),
    queued: await store.readLog(queueLog(app)),
  }
}
