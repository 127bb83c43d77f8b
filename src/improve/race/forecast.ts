import type { Obstacle } from '../obstacle.ts'
import { betFor } from './rule.ts'

interface Design {
  /** How many edits race. */
  edits: number
  alpha: number
  gain: number
}

/** What can be known of a race before anything is spent on it. */
export interface Forecast {
  heldOut: number
  /** With fewer held-out tasks, not even an edit that wins every row could be accepted. */
  fewestTasks: number
  /** With about this many, an edit that has the gain is found four times in five. */
  enoughTasks: number
  /** About what a race costs when it has enough tasks. */
  rollouts: number
  /** Why the race could accept nothing, whatever its edits. */
  impossible?: Obstacle
  /** Why it would probably miss an edit that has the gain. */
  unlikely?: Obstacle
}

/** The rows that an edit with the gain walks, on average, to multiply its wealth by `factor`. */
export function rowsToGrow(factor: number, gain: number): number {
  // How often such an edit wins and loses a row, when task pass rates are uniform on [0, 1].
  const losses = Math.max(0, (1 - 2 * gain) / 6)
  const growth = (losses + gain) * Math.log1p(betFor(gain)) + losses * Math.log1p(-betFor(gain))
  return Math.max(1, Math.ceil(Math.log(factor) / growth))
}

export function forecast({ edits, alpha, gain }: Design, heldOut: number, budget = Infinity): Forecast {
  const typicalRows = rowsToGrow(edits / alpha, gain)
  const fewestTasks = Math.ceil(Math.log(edits / alpha) / Math.log1p(betFor(gain)))
  const enoughTasks = Math.ceil(1.8 * typicalRows)
  const ruleOut = Math.ceil((edits - 1) * (0.6 / gain ** 2))
  const rollouts = 2 * typicalRows + ruleOut

  const shortOf = (tasks: number, cost: number, purpose: string): Obstacle | undefined => {
    if (heldOut < tasks) {
      const needed = `About ${enoughTasks - heldOut} more would give a fair chance at a gain of ${gain}.`
      const message = `${heldOut} unused held-out tasks are too few ${purpose}: that takes ${tasks}. ${needed}`
      return { reason: 'too_few_tasks', message }
    }
    if (budget >= cost) return undefined
    const message = `A budget of ${Math.max(0, budget)} rollouts for the race is too small ${purpose}: that takes ${cost}.`
    return { reason: 'budget_too_small', message }
  }
  const impossible = shortOf(fewestTasks, 2 * fewestTasks, 'to certify any edit')
  const unlikely = shortOf(enoughTasks, 2 * enoughTasks + ruleOut, `to find a gain of ${gain} reliably`)
  return {
    heldOut,
    fewestTasks,
    enoughTasks,
    rollouts,
    ...(impossible ? { impossible } : unlikely && { unlikely }),
  }
}
