import { clip, type Json } from '../core/json.ts'
import { noUsage, type Usage } from '../core/state.ts'
import { type Interval, passRateInterval } from '../improve/intervals.ts'
import type { Task } from '../improve/task.ts'
import { addUsage, type Draw } from './rollouts.ts'

export interface Example {
  run: string
  input: string
  expected?: Json
  answer?: string
  reason: string
}

export interface FailureGroup {
  cause: string
  count: number
  /** Whether these tasks have no score, and so count as errors. */
  error: boolean
  examples: Example[]
}

export interface Evaluation {
  tasks: number
  /** Those that scored 1. */
  passed: number
  /** Among the tasks that have a score. */
  passRate: number
  /** Wilson's, at 95%. */
  interval: Interval
  meanScore: number
  /** Tasks with no score. The same eval again tries only these. */
  errors: number
  /** Why the eval ended before it had tried every task. */
  inconclusive?: string
  failures: FailureGroup[]
  usage: Usage
  /** Scores from before the eval was interrupted. */
  reused: number
  model: string
  revision: string | null
}

const EXAMPLES = 3

/** Sums up an eval as it goes, so that its memory does not grow with its tasks. */
export function createTally() {
  const counts = { done: 0, passed: 0, errors: 0 }
  const groups = new Map<string, FailureGroup>()
  let [total, reused, usage] = [0, 0, noUsage()]

  function add({ input, expected }: Task, draw: Draw): void {
    const error = draw.status !== 'scored'
    counts.done += 1
    usage = addUsage(usage, draw.usage)
    if (error) counts.errors += 1
    else total += draw.score
    if (draw.reused) reused += 1
    if (!draw.failure) return void counts.passed++

    const { cause, answer, reason } = draw.failure
    const group = groups.get(cause) ?? { cause, count: 0, error, examples: [] }
    groups.set(cause, group)
    if (++group.count > EXAMPLES) return
    group.examples.push({ run: draw.run, input: clip(input, 300), expected, answer, reason })
  }

  function result(tasks: number): Omit<Evaluation, 'model' | 'revision'> {
    const { passed } = counts
    const scored = counts.done - counts.errors
    return {
      tasks,
      passed,
      passRate: scored && passed / scored,
      interval: passRateInterval(passed, scored),
      meanScore: scored && total / scored,
      errors: tasks - scored,
      failures: [...groups.values()].sort((a, b) => b.count - a.count),
      usage,
      reused,
    }
  }

  return { counts, add, result }
}
