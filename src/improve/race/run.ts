import type { Edit } from '../edit.ts'
import { checkScore, INCUMBENT, inParallel, type Rollout, type RolloutJob } from '../rollout.ts'
import { type TaskSet, taskAt } from '../task.ts'
import { batchIdOf, editsOf, type Preregistration, ruleOf } from './preregistration.ts'
import { type Report, reportOf } from './report.ts'
import { advance, type Cell, priority, type Race, startRace, thresholdOf } from './rule.ts'

export interface RaceHost {
  rollout(job: RolloutJob): Promise<Rollout>
  /** Durably notes that these tasks are spent. It is awaited before any rollout on them. */
  markUsed(taskHashes: string[]): Promise<void>
  /** The JSON value that was kept under this key. */
  recall<T>(key: string): Promise<T | undefined>
  /** Durably keeps a JSON value unless the key has one, and gives the one that it then has. */
  keep<T>(key: string, value: T): Promise<T>
  now(): number
}

interface RaceOptions {
  tasks: TaskSet
  concurrency: number
  /** Edits that every arm gets, the incumbent too: the winners of earlier rounds. */
  base?: readonly Edit[]
  onWave?(progress: RaceProgress): Promise<void>
}

export interface RaceProgress {
  rollouts: number
  budget: number
  /** The wealth at which an edit is accepted. */
  threshold: number
  /** `evidence` runs from 0, at the start or behind it, to 1, where the edit is accepted. */
  standings: { revisionId: string; rows: number; wealth: number; evidence: number; retired: boolean }[]
}

/** Where a race keeps its report, which it then gives whenever it is run again. */
export const reportKey = (batch: string) => `${batch}/report`

/**
 * Runs rollouts in waves, each chosen from the scores before it and read only when it is whole. So
 * nothing depends on which rollout ends first, and a restart asks for the very same ones. Concurrency
 * only fetches scores ahead of the rule: it can waste a few, and never changes what the rule reads.
 */
export async function runRace(
  host: RaceHost,
  preregistration: Preregistration,
  { tasks, concurrency, base = [], onWave }: RaceOptions,
): Promise<Report | { outage: string; rollouts: number }> {
  const { order, budget } = preregistration
  const batch = batchIdOf(preregistration)
  const earlier = await host.recall<Report>(reportKey(batch))
  if (earlier) return earlier

  const race = startRace(ruleOf(preregistration))
  const known: Record<string, Rollout>[] = []
  const at = ({ row, arm }: Cell) => known[row]?.[arm]
  let rollouts = 0

  for (;;) {
    const halt = advance(race, (cell) => {
      const rollout = at(cell)
      return rollout?.status === 'scored'
        ? { score: checkScore(rollout.score), tokens: rollout.tokens }
        : undefined
    })
    await onWave?.({ rollouts, budget, threshold: thresholdOf(race.rule), standings: progressOf(race) })

    const needs = halt.verdict === 'inconclusive' ? halt.needs : undefined
    const obstacle = needs && at(needs)
    if (obstacle?.status === 'outage') return { outage: obstacle.message, rollouts }
    if (!needs || obstacle || needs.row >= order.length || rollouts >= budget) {
      const unavailableTool = obstacle?.status === 'unavailable' ? obstacle.tool : null
      const evaluatedAt = new Date(host.now()).toISOString()
      const report = reportOf({ preregistration, rows: race.rows, rollouts, unavailableTool, evaluatedAt })
      return host.keep(reportKey(batch), report)
    }

    const size = Math.min(concurrency, budget - rollouts)
    const wave = nextWave(race, needs, size, (cell) => cell.row < order.length && !at(cell))
    const fresh = order.slice(known.length, Math.max(...wave.map(({ row }) => row + 1)))
    if (fresh.length > 0) await host.markUsed(fresh)
    await inParallel(wave, size, async ({ row, arm }) => {
      const edits = [...base, ...editsOf(preregistration, arm)]
      const rollout = await host.rollout({ batch, row, arm, task: taskAt(tasks, order[row]), edits })
      known[row] = { ...known[row], [arm]: rollout }
    })
    rollouts += wave.length
  }
}

/** Each row further ahead is less sure to be read, by about what steering moves on one row. */
const DOUBT_PER_ROW = 0.25

/** The cell that the rule waits for, and then those that it will most likely ask for next. */
function nextWave(race: Race, needs: Cell, size: number, isOpen: (cell: Cell) => boolean): Cell[] {
  if (size === 1) return [needs]
  const guesses = race.standings
    .filter(({ retired }) => !retired)
    .flatMap((standing) =>
      Array.from({ length: size }, (_, ahead) => ({
        row: standing.differences.length + ahead,
        arm: standing.arm,
        chance: priority(race, standing, ahead) - DOUBT_PER_ROW * ahead,
      })),
    )
    .sort((a, b) => b.chance - a.chance)
    .flatMap(({ row, arm }) => [
      { row, arm: INCUMBENT },
      { row, arm },
    ])
  const cells = new Map([needs, ...guesses.filter(isOpen)].map((cell) => [`${cell.row} ${cell.arm}`, cell]))
  return [...cells.values()].slice(0, size)
}

function progressOf({ rule, standings }: Race): RaceProgress['standings'] {
  return standings.map(({ arm, differences, wealth, retired }) => {
    const evidence = Math.min(1, Math.max(0, Math.log(wealth) / Math.log(thresholdOf(rule))))
    return { revisionId: arm, rows: differences.length, wealth, evidence, retired }
  })
}
