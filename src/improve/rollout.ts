import { PawlError } from '../core/errors.ts'
import type { Edit } from './edit.ts'
import type { FailedAttempt } from './propose/prompt.ts'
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
  /** From 0 to 1. A failure of the agent's own scores 0, and `failure` tells the proposer what happened. */
  | { status: 'scored'; score: number; tokens: number; failure?: FailedAttempt }
  /** The agent called a tool that a rollout may not run and can't simulate. */
  | { status: 'unavailable'; tool: string }
  /** Missing evidence, after the host's own retries. It must not be remembered. */
  | { status: 'outage'; message: string }

/** The race's bound holds for scores from 0 to 1, and for no others. */
export function checkScore(score: unknown): number {
  if (typeof score === 'number' && score >= 0 && score <= 1) return score
  throw new PawlError('invalid_score', `A score must be from 0 to 1, but the grader gave ${score}.`)
}

export function unavailableMessage(tool: string): string {
  return `The agent called ${JSON.stringify(tool)}, which a rollout may not run, so the task can't be scored. Give the tool a simulate function.`
}

/**
 * Works through the items, so many at once, and starts no more once `work` gives a reason to stop or throws.
 * It resolves with the first such reason. Nothing is still running when it settles.
 */
export async function inParallel<Item, Reason>(
  items: readonly Item[],
  concurrency: number,
  work: (item: Item, index: number) => Promise<Reason | undefined>,
): Promise<Reason | undefined> {
  const errors: unknown[] = []
  let reason: Reason | undefined
  let next = 0
  async function worker(): Promise<void> {
    while (next < items.length && reason === undefined && errors.length === 0) {
      const given = await work(items[next] as Item, next++).catch((error) => void errors.push(error))
      reason ??= given
    }
  }
  await Promise.all(Array.from({ length: concurrency }, worker))
  if (errors.length > 0) throw errors[0]
  return reason
}
