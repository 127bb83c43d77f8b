import { hashOf } from '../core/hash.ts'
import type { Edit } from './edit.ts'
import type { ImproveHost } from './host.ts'
import { checked, designOf, type ImproveOptions, optionsSchema } from './options.ts'
import { forecast } from './race/forecast.ts'
import { editsOf } from './race/preregistration.ts'
import type { Report } from './race/report.ts'
import { playRound, type RoundResult } from './round.ts'
import { distinctTasks, type Task, tasksHash } from './task.ts'

interface CertifiedRevision {
  id: string
  parent: string | null
  edits: Edit[]
  report: Report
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
  host: ImproveHost,
  taskList: Iterable<Task>,
  { onProgress = () => {}, ...given }: ImproveOptions = {},
): Promise<Improvement> {
  const options = checked(optionsSchema, given)
  const tasks = distinctTasks(taskList)
  const command = { host, options, tasks, tasksHash: tasksHash(tasks) }
  const budget =
    options.budget ?? options.rounds * (options.sample + 4 * forecast(designOf(options), 0).rollouts)
  // Concurrency is left out, so that a command can be resumed at another pace.
  const proposer = options.edits ? null : host.proposer.model
  const id = hashOf([
    host.setting,
    host.incumbent,
    proposer,
    command.tasksHash,
    { ...options, concurrency: 0 },
  ])

  const rounds: RoundResult[] = []
  const revisions: CertifiedRevision[] = []
  const total = (field: 'rollouts' | 'proposerTokens') => rounds.reduce((sum, round) => sum + round[field], 0)
  for (let number = 1; number <= options.rounds; number++) {
    const parent = revisions.at(-1)?.id ?? host.incumbent
    const result = await playRound({
      ...command,
      key: `${id}/${number}`,
      number,
      incumbent: parent,
      base: revisions.flatMap(({ edits }) => edits),
      budget: budget - total('rollouts'),
      notify: (phase) => onProgress({ ...phase, round: number }),
    })
    rounds.push(result)
    const { verdict, report } = result
    if (verdict === 'accept' && report?.revisionId) {
      const { revisionId: id, preregistration } = report
      revisions.push({ id, parent, edits: editsOf(preregistration, id), report })
    }
    // After a reject, only a proposer can bring anything new.
    if (verdict === 'inconclusive' || (verdict === 'reject' && options.edits)) break
  }

  return {
    ...((rounds.findLast(({ verdict }) => verdict === 'accept') ?? rounds.at(-1)) as RoundResult),
    ...(revisions.length > 0 && { revision: revisions.at(-1)?.id }),
    rollouts: total('rollouts'),
    proposerTokens: total('proposerTokens'),
    refused: rounds.flatMap(({ refused }) => refused),
    revisions,
    rounds,
  }
}
