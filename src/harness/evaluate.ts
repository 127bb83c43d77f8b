import type { Application } from '../application/definition.ts'
import { checked, optionsSchema } from '../improve/options.ts'
import { INCUMBENT, inParallel } from '../improve/rollout.ts'
import type { Task } from '../improve/task.ts'
import type { Host } from '../runtime/host.ts'
import { batchFor, noteEval } from './evals.ts'
import { rollout } from './rollouts.ts'
import { type MeasureOptions, subjectOf } from './subject.ts'
import { createTally, type Evaluation } from './tally.ts'

export type { Evaluation }

export interface EvalOptions extends MeasureOptions {
  concurrency?: number
  /** With another seed, an unfinished eval is not resumed but begun anew. */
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

/** After this many outages in a row, the model is taken to be down. */
const MAX_OUTAGES = 8

export async function evaluate(
  host: Host,
  app: Application,
  tasks: readonly Task[],
  options: EvalOptions,
): Promise<Evaluation> {
  const { concurrency, seed } = checked(optionsSchema, {
    concurrency: options.concurrency,
    seed: options.seed,
  })
  const subject = await subjectOf(host, app, tasks, options)
  const { setting, harness, unsimulated } = subject
  const questions = tasks.map(({ input, expected }) => [input, expected])
  const batch = await batchFor(host.store, app.id, [setting, harness, seed, questions])

  const tally = createTally()
  const notify = () => options.onProgress?.({ ...tally.counts, tasks: tasks.length, unsimulated })
  notify()
  let outages = 0
  const inconclusive = await inParallel(tasks, concurrency, async (task, row) => {
    const draw = await rollout(subject, { batch, row, arm: INCUMBENT, task, edits: [] })
    tally.add(task, draw)
    notify()
    if (draw.status === 'unavailable') return draw.failure?.reason
    outages = draw.status === 'outage' ? outages + 1 : 0
    return outages < MAX_OUTAGES
      ? undefined
      : `${MAX_OUTAGES} tasks in a row got no score. ${draw.failure?.reason}`
  })

  const evaluation = {
    ...tally.result(tasks.length),
    ...(inconclusive && { inconclusive }),
    model: setting.model,
    // One that was certified for another model had no part in this.
    revision: harness.edits.length > 0 ? harness.revision : null,
  }
  await noteEval(host, app.id, batch, evaluation)
  return evaluation
}
