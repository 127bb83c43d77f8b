import { type Admissibility, admissibility } from './admissibility.ts'
import { discoverEdits } from './discover.ts'
import { distinctEdits, type Edit, inForce } from './edit.ts'
import type { ImproveHost } from './host.ts'
import { type Obstacle, pausedBy } from './obstacle.ts'
import { designOf, type Options, type Phase } from './options.ts'
import { explain } from './race/explain.ts'
import { forecast } from './race/forecast.ts'
import { type Preregistration, preregister, revisionIdOf } from './race/preregistration.ts'
import type { Report } from './race/report.ts'
import { runRace } from './race/run.ts'
import { splitTasks, type TaskSet } from './task.ts'

/** One round of one command, and what the rounds before it left. */
export interface Round {
  host: ImproveHost
  options: Options
  tasks: TaskSet
  tasksHash: string
  /** Names this round in the host's storage. */
  key: string
  number: number
  incumbent: string | null
  /** The winners so far. */
  base: Edit[]
  /** The rollouts still to be had. */
  budget: number
  notify(phase: Phase): void
}

export interface Spent {
  rollouts: number
  proposerTokens: number
  refused: ({ edit: Edit } & Admissibility)[]
}

export interface RoundResult extends Spent {
  verdict: Report['verdict']
  reason: Report['reason'] | Obstacle['reason']
  message: string
  /** Null when there was no race, or when it is paused. */
  report: Report | null
}

/** Once its pre-registration is kept, that is what the round is, however often it is resumed. */
export async function playRound(round: Round): Promise<RoundResult> {
  const { host, tasks, base, options } = round
  const key = `${round.key}/preregistration`
  let registered = await host.recall<{ preregistration: Preregistration; spent: Spent }>(key)
  if (!registered) {
    const spent: Spent = { rollouts: 0, proposerTokens: 0, refused: [] }
    const prepared = await prepare(round, spent)
    if ('reason' in prepared) return withoutReport(prepared, spent)
    registered = await host.keep(key, { preregistration: prepared, spent })
  }

  const { preregistration } = registered
  const outcome = await runRace(host, preregistration, {
    tasks,
    base,
    concurrency: options.concurrency,
    async onWave(progress) {
      await host.noteWave(preregistration, progress)
      round.notify({ phase: 'race', contenders: preregistration.contenders, ...progress })
    },
  })
  const spent = { ...registered.spent, rollouts: registered.spent.rollouts + outcome.rollouts }
  if ('outage' in outcome) return withoutReport(pausedBy(outcome.outage), spent)
  return {
    verdict: outcome.verdict,
    reason: outcome.reason,
    message: explain(outcome),
    report: outcome,
    ...spent,
  }
}

function withoutReport(obstacle: Obstacle, spent: Spent): RoundResult {
  return { verdict: 'inconclusive', ...obstacle, report: null, ...spent }
}

/** Splits the tasks, finds edits and screens them. What that takes is added to `spent`. */
async function prepare(round: Round, spent: Spent): Promise<Preregistration | Obstacle> {
  const { host, options, tasks, incumbent, base, budget } = round
  const { visible, ...raced } = splitTasks(tasks, await host.usedTasks(), {
    proposing: !options.edits,
    reuseTasks: options.reuseTasks,
  })
  const sample = options.edits ? 0 : Math.min(options.sample, visible.length)
  const design = designOf(options)
  const outlook = forecast(design, raced.heldOut.length, budget - sample)
  // No arm runs a task twice.
  const rollouts = Math.min(outlook.rollouts, (design.edits + 1) * outlook.heldOut)
  round.notify({ phase: 'forecast', ...outlook, visible: sample, budget, rollouts })
  if (outlook.impossible) return outlook.impossible

  const edits = options.edits ?? (await discoverEdits(round, visible, spent))
  if ('reason' in edits) return edits

  const harness = host.harnessWith(base)
  const contenders = []
  for (const edit of distinctEdits(edits, inForce(harness.edits))) {
    const screened = admissibility(edit, harness)
    if (screened.code === 'ok')
      contenders.push({ revisionId: revisionIdOf(incumbent, [edit]), edits: [edit] })
    else spent.refused.push({ edit, ...screened })
  }
  if (contenders.length === 0) {
    const reasons = spent.refused.map(({ reason }) => reason)
    const message = ['No new and admissible edit is left to race.', ...reasons].join(' ')
    return { reason: 'no_admissible_edit', message }
  }

  const { gain, tokenGuard, seed } = options
  return preregister({
    contenders,
    incumbent,
    setting: host.setting,
    tasksHash: round.tasksHash,
    ...raced,
    alpha: design.alpha,
    gain,
    tokenGuard,
    seed,
    budget: budget - spent.rollouts,
  })
}
