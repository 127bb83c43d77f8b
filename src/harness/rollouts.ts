import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import type { Usage } from '../core/state.ts'
import { type Rollout, type RolloutJob, unavailableMessage } from '../improve/rollout.ts'
import { remove } from '../runtime/history.ts'
import { findRun, openJournal } from '../runtime/host.ts'
import { redactorFor } from '../runtime/redaction.ts'
import { type RunResult, resultOf } from '../runtime/result.ts'
import { run } from '../runtime/runs.ts'
import { type Failure, failureIn, grade } from './grade.ts'
import { keep, recall } from './logs.ts'
import type { Subject } from './subject.ts'

/** A rollout, with the run that `pawl show` can open. All but a full score has a `failure`. */
export type Draw = Rollout & { run: string; usage: Usage; failure?: Failure; reused?: true }

const POLL_INTERVAL = 100

export const rolloutId = ({ app }: Subject, { batch, row, arm }: RolloutJob) =>
  `rollout-${hashOf([app.id, batch, row, arm]).slice(-24)}`

/** A stored run and a stored score make it the same draw after any restart. */
export async function rollout(subject: Subject, job: RolloutJob): Promise<Draw> {
  const { host, binding } = subject
  const id = rolloutId(subject, job)
  const known = await recall<Draw>(host.store, `score/${id}`)
  if (known) return { ...known, reused: true }

  const result = await finish(subject, id, job)
  const { status, error, usage } = result
  const outage = (cause: string, message: string): Draw => {
    return { status: 'outage', message, run: id, usage, failure: { cause, reason: message } }
  }
  if (error?.code === 'tool_unavailable') {
    const failure = { cause: error.code, reason: unavailableMessage(error.message) }
    return { status: 'unavailable', tool: error.message, run: id, usage, failure }
  }
  if (status !== 'completed' && status !== 'failed') {
    return outage(error?.code ?? 'outage', error?.message ?? `The rollout is ${status}.`)
  }

  let score: number
  try {
    score = await grade(binding, job.task, result)
  } catch (error) {
    if (PawlError.is(error, 'invalid_score')) throw error
    return outage('grader_failed', redactorFor(host, binding)(`The grader failed: ${messageOf(error)}`))
  }
  const failure = score < 1 ? failureIn((await openJournal(host, id)).state, binding, score) : undefined
  const tokens = usage.inputTokens + usage.outputTokens
  const draw: Draw = { status: 'scored', score, tokens, run: id, usage, failure }
  return keep(host.store, `score/${id}`, draw, await findRun(host, id))
}

/** Runs it, or waits for the worker or other process that does. The agent is given the task's input alone. */
async function finish(subject: Subject, id: string, { task, edits }: RolloutJob): Promise<RunResult> {
  const { host, app, harness, options } = subject
  const trial = { harness: { ...harness, edits: [...harness.edits, ...edits] }, rollout: subject.rollout }
  const throwIfStopped = () => {
    if (options.signal?.aborted)
      throw new PawlError('stopped', 'It was stopped. The same command goes on from here.')
  }
  // A cancel is final, and would keep this row from ever being scored.
  if ((await host.store.find(id))?.status === 'cancelled') await remove(host, id)

  for (;;) {
    throwIfStopped()
    const result = await host.claims.hold(id, (stop) =>
      run(host, id, app, task.input, { ...options, trial }, stop),
    )
    throwIfStopped()
    if (!isUnderWay(result)) return result
    if (options.detach) break
    await sleep(POLL_INTERVAL)
  }
  // Asking for it again would queue it anew after each outage.
  while (isUnderWay(await findRun(host, id))) {
    throwIfStopped()
    await sleep(POLL_INTERVAL)
  }
  return resultOf(id, (await openJournal(host, id)).state)
}

const isUnderWay = ({ status }: Pick<RunResult, 'status'>) => status === 'queued' || status === 'running'

export function addUsage(total: Usage, usage: Usage): Usage {
  const sum = { ...total }
  for (const [name, value] of Object.entries(usage) as [keyof Usage, number][])
    sum[name] = (sum[name] ?? 0) + value
  return sum
}
