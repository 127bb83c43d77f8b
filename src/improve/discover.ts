import { textOf } from '../core/json.ts'
import { distinctEdits, type Edit } from './edit.ts'
import { type Obstacle, pausedBy } from './obstacle.ts'
import type { FailedAttempt } from './propose/prompt.ts'
import { propose } from './propose/propose.ts'
import { experienceOf } from './race/explain.ts'
import { shuffled } from './random.ts'
import { INCUMBENT, inParallel, unavailableMessage } from './rollout.ts'
import type { Round, Spent } from './round.ts'
import { taskAt } from './task.ts'

/** Edits that are worth a race: new ones, proposed from failures on visible tasks, and up to half queued ones. */
export async function discoverEdits(
  round: Round,
  visible: string[],
  spent: Spent,
): Promise<Edit[] | Obstacle> {
  const { host, options } = round
  const failures = await findFailures(round, visible, spent)
  if ('reason' in failures) return failures

  const harness = host.harnessWith(round.base)
  const tried = (await host.reports()).flatMap(experienceOf)
  const settled = [...harness.edits, ...tried.map(({ edit }) => edit)]
  const newestFirst = (await host.queued()).toReversed()
  const queued = distinctEdits(newestFirst, settled).slice(0, Math.floor(options.proposals / 2))

  round.notify({ phase: 'propose' })
  const want = options.proposals - queued.length
  const proposal = await propose(host.proposer.ask, { harness, failures, tried, want })
  spent.proposerTokens += proposal.tokens
  if (proposal.ok) return [...queued, ...proposal.edits]
  if (proposal.reason === 'llm-error') return pausedBy(proposal.lastError)
  if (queued.length > 0) return queued
  return { reason: 'propose_failed', message: `The proposer twice gave no valid edit. ${proposal.lastError}` }
}

/** Runs a sample of the visible tasks. These are the only tasks that a proposer ever hears of. */
async function findFailures(
  round: Round,
  visible: string[],
  spent: Spent,
): Promise<FailedAttempt[] | Obstacle> {
  const { host, options, tasks, key, number, base } = round
  if (visible.length === 0) return { reason: 'too_few_tasks', message: 'No task is visible to the proposer.' }
  const knownToFail = (hash: string) => Number(taskAt(tasks, hash).visibleOnly ?? false)
  const drawn = shuffled(visible, (hash) => `${options.seed}:${number}:${hash}`).sort(
    (a, b) => knownToFail(b) - knownToFail(a),
  )
  // Kept, because more tasks may be visible by the time an interrupted command is run again.
  const sample = await host.keep(`${key}/sample`, drawn.slice(0, options.sample))
  await host.markUsed(sample)

  const failures: { row: number; attempt: FailedAttempt }[] = []
  const obstacle = await inParallel(
    sample,
    options.concurrency,
    async (hash, row): Promise<Obstacle | undefined> => {
      const task = taskAt(tasks, hash)
      const result = await host.rollout({ batch: key, row, arm: INCUMBENT, task, edits: base })
      spent.rollouts += 1
      if (result.status === 'outage') return pausedBy(result.message)
      if (result.status === 'unavailable')
        return { reason: 'tool_unavailable', message: unavailableMessage(result.tool) }
      if (result.score < 1) {
        const expected = task.expected === undefined ? undefined : textOf(task.expected)
        const reason = `It scored ${result.score} out of 1.`
        failures.push({ row, attempt: { reason, ...result.failure, task: task.input, expected } })
      }
      round.notify({
        phase: 'visible',
        done: spent.rollouts,
        total: sample.length,
        failures: failures.length,
      })
    },
  )
  if (obstacle) return obstacle
  if (failures.length > 0) return failures.sort((a, b) => a.row - b.row).map(({ attempt }) => attempt)
  const message = `The agent passed all ${sample.length} visible tasks that it was given, so there is no failure to learn from. Add harder tasks.`
  return { reason: 'nothing_to_fix', message }
}
