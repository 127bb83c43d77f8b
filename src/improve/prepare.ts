import { textOf } from '../core/json.ts'
import { type Admissibility, admissibility } from './admissibility.ts'
import type { Edit } from './edit.ts'
import type { Host } from './host.ts'
import type { Options, Progress } from './options.ts'
import { distinct, propose } from './propose.ts'
import type { FailedAttempt, Tried } from './propose-prompt.ts'
import { forecast, type Shortfall } from './race/forecast.ts'
import { type Preregistration, preregister, revisionIdOf, shortId } from './race/preregistration.ts'
import { taskAt } from './race/run.ts'
import { INCUMBENT, runTogether, unavailableMessage } from './rollout.ts'
import { shuffled, splitTasks, type TaskSet } from './task.ts'

/** One round of one command, and what the rounds before it left. */
export interface Round {
  host: Host
  options: Options
  tasks: TaskSet
  tasksHash: string
  /** Names this round in the host's storage. */
  key: string
  number: number
  incumbent: string | null
  /** The winners so far. */
  base: Edit[]
  tried: Tried[]
  /** The rollouts still to be had. */
  budget: number
  notify(progress: Progress): void
}

export type Refused = { edit: Edit } & Admissibility

interface Spent {
  rollouts: number
  proposerTokens: number
  refused: Refused[]
}

/** Why there is no race. */
export interface Obstacle {
  code:
    | Shortfall['code']
    | 'nothing_to_fix'
    | 'tool_unavailable'
    | 'outage'
    | 'propose_failed'
    | 'no_admissible_edit'
  message: string
}

export type Prepared = Spent & ({ preregistration: Preregistration } | { obstacle: Obstacle })

const NOTHING: Spent = { rollouts: 0, proposerTokens: 0, refused: [] }

export function designOf({ edits, proposals, alpha, rounds, gain }: Options) {
  return { edits: edits?.length ?? proposals, alpha: alpha / rounds, gain }
}

/** Takes a round as far as its pre-registration: split the tasks, find edits, and screen them. */
export async function prepare(round: Round): Promise<Prepared> {
  const { host, options, tasks, incumbent } = round
  const used = await host.usedTasks()
  const split = splitTasks(tasks, options.reuseTasks ? new Set() : used, { proposing: !options.edits })
  const visible = options.edits ? 0 : Math.min(options.sample, split.visible.length)
  const design = designOf(options)
  const outlook = forecast(design, split.heldOut.length, round.budget - visible)
  const { unsimulated } = host
  round.notify({
    phase: 'forecast',
    round: round.number,
    visible,
    budget: round.budget,
    unsimulated,
    ...outlook,
    // No arm runs a task twice.
    rollouts: Math.min(outlook.rollouts, (design.edits + 1) * outlook.heldOut),
  })
  if (outlook.impossible) return { ...NOTHING, obstacle: outlook.impossible }

  const found = options.edits ? { ...NOTHING, edits: options.edits } : await findEdits(round, split.visible)
  if ('obstacle' in found) return found

  const { edits, ...spent } = found
  const harness = host.describe(round.base)
  const screened = distinct(edits, round.base).map((edit) => ({ edit, ...admissibility(edit, harness) }))
  const refused = screened.filter(({ code }) => code !== 'ok')
  const contenders = screened
    .filter(({ code }) => code === 'ok')
    .map(({ edit }) => ({ revisionId: revisionIdOf(incumbent, [edit]), edits: [edit] }))
  if (contenders.length === 0) {
    const message = ['No admissible edit is left to race.', ...refused.map(({ reason }) => reason)].join(' ')
    return { ...spent, refused, obstacle: { code: 'no_admissible_edit', message } }
  }

  const preregistration = preregister({
    contenders,
    incumbent,
    setting: host.setting,
    tasksHash: round.tasksHash,
    heldOut: split.heldOut,
    reusedTasks: split.heldOut.some((hash) => used.has(hash)),
    alpha: design.alpha,
    gain: options.gain,
    tokenGuard: options.tokenGuard,
    seed: options.seed,
    budget: round.budget - spent.rollouts,
  })
  return { ...spent, refused, preregistration }
}

type Found = Spent & ({ edits: Edit[] } | { obstacle: Obstacle })

async function findEdits(round: Round, visible: string[]): Promise<Found> {
  const { host, options } = round
  const { rollouts, failures, obstacle } = await findFailures(round, visible)
  if (obstacle) return { ...NOTHING, rollouts, obstacle }

  const harness = host.describe(round.base)
  const tried = [...host.experience, ...round.tried]
  const raced = tried.map(({ edit }) => edit)
  const queued = distinct(host.queued, raced).slice(0, Math.floor(options.proposals / 2))
  round.notify({ phase: 'propose', round: round.number })
  const proposal = await propose(host.proposer.ask, {
    harness,
    failures,
    tried,
    want: options.proposals - queued.length,
  })
  const spent = { ...NOTHING, rollouts, proposerTokens: proposal.tokens }
  if (proposal.ok) return { ...spent, edits: [...queued, ...proposal.edits] }
  if (queued.length > 0) return { ...spent, edits: queued }
  const message = `The proposer gave no valid edit in ${proposal.attempts} attempts. ${proposal.lastError}`
  return { ...spent, obstacle: { code: 'propose_failed', message } }
}

/** Runs a sample of the visible tasks. These are the only tasks that a proposer ever hears of. */
async function findFailures(round: Round, visible: string[]) {
  const { host, options, tasks, key } = round
  const order = shuffled(visible, `${options.seed}:${round.number}`)
  const knownToFail = (hash: string) => Number(taskAt(tasks, hash).visibleOnly ?? false)
  const drawn = order.sort((a, b) => knownToFail(b) - knownToFail(a)).slice(0, options.sample)
  // Kept, because more tasks may be visible by the time an interrupted command is run again.
  const sample = (await host.keep(`${key}/sample`, drawn)) as string[]
  await host.markUsed(sample)

  const batch = shortId('batch', key, 24)
  const jobs = sample.map((hash, row) => ({
    batch,
    row,
    arm: INCUMBENT,
    task: taskAt(tasks, hash),
    edits: round.base,
  }))
  const failures: FailedAttempt[] = []
  let outage: string | undefined
  let rollouts = 0
  const end = (obstacle?: Obstacle) => ({ rollouts, failures, obstacle })

  while (rollouts < jobs.length) {
    const wave = jobs.slice(rollouts, rollouts + options.concurrency)
    const results = await runTogether(host.rollout, wave)
    rollouts += wave.length
    for (const [index, { task }] of wave.entries()) {
      const result = results[index]
      if (result?.status === 'unavailable')
        return end({ code: 'tool_unavailable', message: unavailableMessage(result.tool) })
      if (result?.status === 'outage') outage = result.message
      if (result?.status !== 'scored' || result.score === 1) continue
      const expected = task.expected === undefined ? undefined : textOf(task.expected)
      failures.push({
        reason: `It scored ${result.score} out of 1.`,
        ...result.attempt,
        task: task.input,
        expected,
      })
    }
    round.notify({
      phase: 'visible',
      round: round.number,
      done: rollouts,
      total: jobs.length,
      failures: failures.length,
    })
    if (outage !== undefined) return end(paused(outage))
  }
  if (failures.length > 0) return end()
  if (jobs.length === 0) return end({ code: 'too_few_tasks', message: 'No task is visible to the proposer.' })
  const message = `The agent passed all ${jobs.length} visible tasks that it was given, so there is no failure to learn from. Add harder tasks.`
  return end({ code: 'nothing_to_fix', message })
}

export function paused(cause: string): Obstacle {
  return {
    code: 'outage',
    message: `Paused by an outage. Run the same command again to go on from here. ${cause}`,
  }
}
