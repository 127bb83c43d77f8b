import * as z from 'zod'
import type { Application } from '../application/definition.ts'
import { clip, type Json } from '../core/json.ts'
import { noUsage, type Usage } from '../core/state.ts'
import { type Interval, passRateInterval } from '../improve/intervals.ts'
import { optionsSchema } from '../improve/options.ts'
import { checked, shortId } from '../improve/race/preregistration.ts'
import { INCUMBENT, unavailableMessage } from '../improve/rollout.ts'
import type { Task } from '../improve/task.ts'
import type { Host } from '../runtime/host.ts'
import { noteEval } from './activity.ts'
import { unsimulated } from './describe.ts'
import { addUsage, rollout, type Scored } from './rollouts.ts'
import { subjectOf, type TrialOptions } from './subject.ts'

export interface EvalOptions extends TrialOptions {
  concurrency?: number
  /** Another seed draws every rollout anew. With the same one, an eval resumes or gives its stored result. */
  seed?: number
  /** Called once before anything is spent, and then after each rollout. */
  onProgress?(progress: {
    done: number
    tasks: number
    passed: number
    errors: number
    unsimulated: string[]
  }): void
}

export interface FailureGroup {
  cause: string
  count: number
  /** Whether these tasks have no score, and so count as errors. */
  error: boolean
  examples: { run: string; input: string; expected?: Json; answer?: string; reason: string }[]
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
  /** Scores that were already in the store. */
  reused: number
  model: string
  revision: string | null
}

const settings = z.object({ concurrency: optionsSchema.shape.concurrency, seed: optionsSchema.shape.seed })
const EXAMPLES = 3
/** After this many outages in a row, the model is taken to be down. */
const MAX_OUTAGES = 8

export async function evaluate(host: Host, app: Application, tasks: readonly Task[], options: EvalOptions) {
  const { concurrency, seed } = checked(settings, options)
  const subject = await subjectOf(host, app, tasks, options)
  const { setting, harness, binding } = subject
  const batch = shortId(
    'eval',
    [setting, harness, seed, tasks.map(({ input, expected }) => [input, expected])],
    24,
  )

  const tally = new Tally()
  const blocked = unsimulated(binding)
  const report = () => {
    const { done, passed, scored } = tally
    options.onProgress?.({ done, tasks: tasks.length, passed, errors: done - scored, unsimulated: blocked })
  }
  report()

  const rows = tasks.entries()
  async function work(): Promise<void> {
    // Array iterators have no `return`, so leaving the loop leaves the other workers their rows.
    for (const [row, task] of rows) {
      if (tally.inconclusive) return
      tally.add(task, await rollout(subject, { batch, row, arm: INCUMBENT, task, edits: [] }))
      report()
    }
  }
  const stop = (error: unknown) => {
    tally.inconclusive = 'It failed.'
    throw error
  }
  const workers = await Promise.allSettled(Array.from({ length: concurrency }, () => work().catch(stop)))
  for (const worker of workers) if (worker.status === 'rejected') throw worker.reason

  const evaluation: Evaluation = {
    ...tally.result(tasks.length),
    model: setting.model,
    revision: harness.revision,
  }
  await noteEval(host, binding.ref.id, batch, evaluation)
  return evaluation
}

class Tally {
  done = 0
  scored = 0
  passed = 0
  inconclusive?: string
  #score = 0
  #reused = 0
  #outages = 0
  #usage = noUsage()
  readonly #groups = new Map<string, FailureGroup>()

  add(task: Task, result: Scored): void {
    this.done += 1
    this.#usage = addUsage(this.#usage, result.usage)
    this.#outages = result.status === 'outage' ? this.#outages + 1 : 0
    if (result.status === 'unavailable') {
      this.inconclusive = unavailableMessage(result.tool)
      this.#group(task, result, 'tool_unavailable', { reason: this.inconclusive })
    } else if (result.status === 'outage') {
      if (this.#outages >= MAX_OUTAGES)
        this.inconclusive = `${MAX_OUTAGES} tasks in a row got no score. ${result.message}`
      this.#group(task, result, result.cause ?? 'outage', { reason: result.message })
    } else {
      this.scored += 1
      this.#score += result.score
      if (result.reused) this.#reused += 1
      if (!result.attempt) this.passed += 1
      else
        this.#group(task, result, result.cause ?? 'failed', {
          answer: result.attempt.answer,
          reason: result.attempt.reason,
        })
    }
  }

  #group(
    { input, expected }: Task,
    { run, status }: Scored,
    cause: string,
    what: { answer?: string; reason: string },
  ) {
    const group = this.#groups.get(cause) ?? { cause, count: 0, error: status !== 'scored', examples: [] }
    this.#groups.set(cause, group)
    if (++group.count <= EXAMPLES) group.examples.push({ run, input: clip(input, 300), expected, ...what })
  }

  result(tasks: number): Omit<Evaluation, 'model' | 'revision'> {
    const { passed, scored, inconclusive } = this
    return {
      tasks,
      passed,
      passRate: scored && passed / scored,
      interval: passRateInterval(passed, scored),
      meanScore: scored && this.#score / scored,
      errors: tasks - scored,
      ...(inconclusive && { inconclusive }),
      failures: [...this.#groups.values()].sort((a, b) => b.count - a.count),
      usage: this.#usage,
      reused: this.#reused,
    }
  }
}
