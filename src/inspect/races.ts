import type { Activity } from '../harness/activity.ts'
import type { Edit } from '../improve/edit.ts'
import type { Interval } from '../improve/intervals.ts'
import { explain } from '../improve/race/explain.ts'
import type { Report } from '../improve/race/report.ts'

export interface Runner {
  revision: string
  edits: Edit[]
  /** Its wealth after so many held-out tasks, from the start. */
  path: { rows: number; wealth: number }[]
  retired: boolean
  gain?: number
  interval?: Interval
}

export interface RaceView {
  id: string
  at: number
  /** The wealth at which an edit is accepted. */
  threshold: number
  rollouts: number
  runners: Runner[]
  /** Absent while the race runs or is paused. */
  result?: Pick<Report, 'verdict' | 'providerClass'> & { winner?: string; message: string; model: string }
}

/** A race without its table of scores, which can be large. */
export function raceView({ id, at, contenders, progress, report }: Activity['races'][number]): RaceView {
  const waves = [...progress, ...(report ? [report] : [])]
  const runners = contenders.map(({ revisionId, edits }): Runner => {
    const own = <T extends { revisionId: string }>(all: T[] = []) =>
      all.find((it) => it.revisionId === revisionId)
    const standings = waves.flatMap((wave) => own<(typeof wave.standings)[number]>(wave.standings) ?? [])
    const wealths = new Map([[0, 1], ...standings.map(({ rows, wealth }) => [rows, wealth] as const)])
    const { gain, interval } = own(report?.standings) ?? {}
    const path = [...wealths].map(([rows, wealth]) => ({ rows, wealth }))
    return { revision: revisionId, edits, path, retired: standings.at(-1)?.retired ?? false, gain, interval }
  })
  const result = report && {
    verdict: report.verdict,
    providerClass: report.providerClass,
    winner: (report.verdict === 'accept' && report.revisionId) || undefined,
    message: explain(report),
    model: report.preregistration.setting.model,
  }
  return {
    id,
    at,
    threshold: progress[0]?.threshold ?? 1,
    rollouts: waves.at(-1)?.rollouts ?? 0,
    runners,
    result,
  }
}
