import { hashOf } from '../core/hash.ts'
import type { Edit } from './edit.ts'
import type { Host } from './host.ts'
import { type ImproveOptions, type Options, optionsSchema } from './options.ts'
import {
  designOf,
  type Obstacle,
  type Prepared,
  paused,
  prepare,
  type Refused,
  type Round,
} from './prepare.ts'
import type { Tried } from './propose-prompt.ts'
import { forecast } from './race/forecast.ts'
import { checked, editsOf } from './race/preregistration.ts'
import { explain, type Report } from './race/report.ts'
import { runRace } from './race/run.ts'
import { distinctTasks, type Task, tasksHash } from './task.ts'

export interface CertifiedRevision {
  id: string
  parent: string | null
  edits: Edit[]
  report: Report
}

export interface RoundResult {
  verdict: Report['verdict']
  reason: Report['reason'] | Obstacle['code']
  message: string
  /** Null when there was no race, or when it is paused. */
  report: Report | null
  rollouts: number
  proposerTokens: number
  refused: Refused[]
}

/** The last round that accepted, or else the last round, with what all of them spent and refused. */
export interface Improvement extends RoundResult {
  /** The last of `revisions`. */
  revision?: string
  /** Each is certified against the one before it, so they are applied in this order. */
  revisions: CertifiedRevision[]
  rounds: RoundResult[]
}

/** Finds failures, proposes edits and races them. The same command again resumes, or gives the same result. */
export async function improve(
  host: Host,
  taskList: Iterable<Task>,
  given: ImproveOptions = {},
): Promise<Improvement> {
  const { onProgress: notify = () => {}, ...settings } = given
  const options = checked(optionsSchema, settings)
  const tasks = distinctTasks(taskList)
  const command = { host, options, tasks, tasksHash: tasksHash(tasks), notify }
  const id = commandId(host, options, command.tasksHash)
  const budget = options.budget ?? defaultBudget(options)

  const rounds: RoundResult[] = []
  const revisions: CertifiedRevision[] = []
  const total = (field: 'rollouts' | 'proposerTokens') => rounds.reduce((sum, round) => sum + round[field], 0)
  for (let number = 1; ; number++) {
    const parent = revisions.at(-1)?.id ?? host.incumbent
    const result = await playRound({
      ...command,
      key: `${id}/${number}`,
      number,
      incumbent: parent,
      base: revisions.flatMap(({ edits }) => edits),
      tried: rounds.flatMap(({ report }) => (report ? experienceOf(report) : [])),
      budget: budget - total('rollouts'),
    })
    rounds.push(result)
    const { report } = result
    if (report?.verdict === 'accept' && report.revisionId) {
      revisions.push({
        id: report.revisionId,
        parent,
        edits: editsOf(report.preregistration, report.revisionId),
        report,
      })
    }

    // After a reject, only a proposer can bring anything new.
    const worthAnother = result.verdict === 'accept' || (result.verdict === 'reject' && !options.edits)
    if (number < options.rounds && worthAnother) continue
    return {
      ...(rounds.findLast(({ verdict }) => verdict === 'accept') ?? result),
      ...(revisions.length > 0 && { revision: revisions.at(-1)?.id }),
      rollouts: total('rollouts'),
      proposerTokens: total('proposerTokens'),
      refused: rounds.flatMap(({ refused }) => refused),
      revisions,
      rounds,
    }
  }
}

/** A pre-registration and a report are each kept once, and from then on they are what the round is. */
async function playRound(round: Round): Promise<RoundResult> {
  const { host, key, tasks, base, options } = round
  let prepared = (await host.recall(`${key}/preregistration`)) as Prepared | undefined
  if (!prepared) {
    prepared = await prepare(round)
    if ('preregistration' in prepared)
      prepared = (await host.keep(`${key}/preregistration`, prepared)) as Prepared
  }
  const { proposerTokens, refused, rollouts: before } = prepared
  const spent = (rollouts: number) => ({ proposerTokens, refused, rollouts: before + rollouts })
  const blocked = ({ code, message }: Obstacle, rollouts = 0): RoundResult => {
    return { verdict: 'inconclusive', reason: code, message, report: null, ...spent(rollouts) }
  }
  if ('obstacle' in prepared) return blocked(prepared.obstacle)

  let report = (await host.recall(`${key}/report`)) as Report | undefined
  if (!report) {
    const { contenders } = prepared.preregistration
    const outcome = await runRace(host, prepared.preregistration, {
      tasks,
      base,
      concurrency: options.concurrency,
      onProgress: (progress) => round.notify({ phase: 'race', round: round.number, contenders, ...progress }),
    })
    if ('paused' in outcome) return blocked(paused(outcome.paused), outcome.rollouts)
    report = (await host.keep(`${key}/report`, outcome.report)) as Report
  }
  return {
    verdict: report.verdict,
    reason: report.reason,
    message: explain(report),
    report,
    ...spent(report.rollouts),
  }
}

/** Concurrency is left out, so that a command can be resumed at another pace. */
function commandId(host: Host, { concurrency: _, ...options }: Options, tasks: string): string {
  const { setting, incumbent, unsimulated } = host
  const proposer = options.edits ? null : host.proposer.model
  return `improve/${hashOf({ setting, incumbent, unsimulated, proposer, options, tasks })}`
}

function defaultBudget(options: Options): number {
  return options.rounds * (options.sample + 4 * forecast(designOf(options), 0).rollouts)
}

/** What a race settled, for later proposals. It names edits and outcomes, and never a held-out task. */
export function experienceOf(report: Report): Tried[] {
  if (report.providerClass !== 'real' || !report.boundHolds) return []
  return report.standings.flatMap(({ revisionId, retired }) => {
    const outcome =
      (retired && 'It helped, but spent too many tokens.') ||
      (report.verdict === 'accept' && revisionId === report.revisionId && 'It was certified as a gain.') ||
      (report.verdict === 'reject' && 'It showed no gain.')
    return outcome ? editsOf(report.preregistration, revisionId).map((edit) => ({ edit, outcome })) : []
  })
}
