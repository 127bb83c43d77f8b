import { PawlError } from '../core/errors.ts'
import type { Edit } from './edit.ts'
import type { FailedAttempt } from './propose-prompt.ts'
import type { Task } from './task.ts'

export const INCUMBENT = 'incumbent'

export interface RolloutJob {
  /** `batch`, `row` and `arm` name one draw. Asked again, even after a restart, a host gives the same score. */
  batch: string
  row: number
  /** `incumbent`, or the id of the revision on trial. */
  arm: string
  task: Task
  /** What to stack, in order, on the harness that was active when the command began. */
  edits: readonly Edit[]
}

export type Rollout =
  /** A failure of the agent's own scores 0. `attempt` tells the proposer what happened. */
  | { status: 'scored'; score: number; tokens: number; attempt?: Omit<FailedAttempt, 'task' | 'expected'> }
  /** The agent called a tool that a rollout may not run and can't simulate. */
  | { status: 'unavailable'; tool: string }
  /** Missing evidence, after the host's own retries. It must not be remembered. */
  | { status: 'outage'; message: string }

export type RunRollout = (job: RolloutJob) => Promise<Rollout>

/** Results come in the order of the jobs, and no rollout is left running behind a thrown error. */
export async function runTogether(run: RunRollout, jobs: readonly RolloutJob[]): Promise<Rollout[]> {
  const settled = await Promise.allSettled(jobs.map(async (job) => run(job)))
  return settled.map((result) => {
    if (result.status === 'rejected') throw result.reason
    const rollout = result.value
    if (rollout.status === 'scored' && !(rollout.score >= 0 && rollout.score <= 1)) {
      throw new PawlError(
        'invalid_score',
        `A score must be from 0 to 1, but the grader gave ${rollout.score}.`,
      )
    }
    return rollout
  })
}

export function unavailableMessage(tool: string): string {
  return `The agent called ${JSON.stringify(tool)}, which a rollout may not run, so the task can't be scored. Give the tool a simulate function.`
}
