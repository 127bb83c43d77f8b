import { setTimeout as sleep } from 'node:timers/promises'
import { within } from '../core/attempt.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip, type Json, textOf } from '../core/json.ts'
import { replyText } from '../core/messages.ts'
import { brokenRules } from '../core/next-step.ts'
import { ROOT } from '../core/protocol.ts'
import { type RunState, traceIn, type Usage } from '../core/state.ts'
import type { Rollout, RolloutJob } from '../improve/rollout.ts'
import type { Task } from '../improve/task.ts'
import { remove } from '../runtime/history.ts'
import { findRun, openJournal } from '../runtime/host.ts'
import { redactorFor } from '../runtime/redaction.ts'
import { type RunResult, resultOf } from '../runtime/result.ts'
import { resume, run } from '../runtime/runs.ts'
import { matchesExpected } from '../tasks/match.ts'
import { keep, recall } from './logs.ts'
import type { Subject } from './subject.ts'

/** A rollout's result, with the run that `pawl show` can open. */
export type Scored = Rollout & { run: string; usage: Usage; cause?: string; reused?: true }

const GRADE_TIMEOUT = 120_000
const POLL_INTERVAL = 100

/** One draw. A stored run and a stored score make it the same draw after any restart. */
export async function rollout(subject: Subject, job: RolloutJob): Promise<Scored> {
  const { store } = subject.host
  const id = `rollout-${hashOf([subject.binding.ref.id, job.batch, job.row, job.arm]).slice(-24)}`
  const known = await recall<Scored>(store, `score/${id}`)
  if (known) return { ...known, reused: true }

  // A cancel is final, and would keep this row from ever being scored.
  if ((await store.find(id))?.status === 'cancelled') await remove(subject.host, id)
  const result = await finish(subject, id, job)
  const about = { run: id, usage: result.usage }
  const { code, message = `The rollout is ${result.status}.` } = result.error ?? {}
  if (code === 'tool_unavailable') return { status: 'unavailable', tool: message, ...about }
  if (result.status !== 'completed' && result.status !== 'failed') {
    return { status: 'outage', message, cause: code, ...about }
  }

  let graded: Graded
  try {
    graded = await grade(subject, job.task, result)
  } catch (error) {
    if (PawlError.is(error, 'invalid_score')) throw error
    const message = redactorFor(subject.host, subject.binding)(`The grader failed: ${messageOf(error)}`)
    return { status: 'outage', message, cause: 'grader_failed', ...about }
  }
  const tokens = result.usage.inputTokens + result.usage.outputTokens
  const failure = graded.score < 1 && failureOf((await openJournal(subject.host, id)).state, graded)
  return keep<Scored>(store, `score/${id}`, {
    status: 'scored',
    score: graded.score,
    tokens,
    ...about,
    ...failure,
  })
}

/** The agent is given the task's input and nothing else of it. */
async function finish(subject: Subject, id: string, { task, edits }: RolloutJob): Promise<RunResult> {
  const { host, app, model, baseUrl, detach, signal } = subject
  const harness = { ...subject.harness, edits: [...subject.harness.edits, ...edits] }
  const options = { model, baseUrl, detach, signal, trial: { harness, rollout: subject.rollout } }
  for (;;) {
    throwIfStopped(signal)
    const result = await host.claims.hold(id, (stopped) => run(host, id, app, task.input, options, stopped))
    if (signal?.aborted) continue
    if (detach) return byWorker(subject, id, result)
    if (result.status !== 'running') return result
    await sleep(POLL_INTERVAL)
  }
}

/** One that an outage stopped the last time is queued again. */
async function byWorker(
  { host, app, signal }: Subject,
  id: string,
  { status }: RunResult,
): Promise<RunResult> {
  if (status === 'stopped') await resume(host, id, { app, detach: true }, new AbortController().signal)
  while (['queued', 'running'].includes((await findRun(host, id)).status)) {
    throwIfStopped(signal)
    await sleep(POLL_INTERVAL)
  }
  return resultOf(id, (await openJournal(host, id)).state)
}

function throwIfStopped(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new PawlError('stopped', 'It was stopped. The same command goes on from here.')
}

interface Graded {
  score: number
  cause: string
  reason: string
}

async function grade({ binding }: Subject, { input, expected }: Task, result: RunResult): Promise<Graded> {
  if (result.error) return { score: 0, cause: result.error.code, reason: result.error.message }
  const { output } = result
  const content = textOf(output)
  const grader = binding.app.grade
  if (!grader) {
    const right = expected === undefined || matchesExpected(content, expected)
    return { score: Number(right), cause: 'wrong_answer', reason: 'The answer is not the expected one.' }
  }
  const given = await within(GRADE_TIMEOUT, 'It', () => grader({ input, expected, output, content }))
  const score = typeof given === 'boolean' ? Number(given) : given
  if (typeof score !== 'number' || !(score >= 0 && score <= 1)) {
    throw new PawlError('invalid_score', `The app's grade must give a score from 0 to 1, but gave ${given}.`)
  }
  return { score, cause: 'low_score', reason: `The grader gave it ${score} out of 1.` }
}

const STEPS_KEPT = 12

/** What happened, for the proposer and for a report's groups of failures. */
function failureOf(state: RunState, { cause, reason }: Graded) {
  const { messages, report } = traceIn(state, ROOT)
  const steps = messages.flatMap(({ content }) =>
    (typeof content === 'string' ? [] : content).flatMap((part) => {
      if (part.type === 'tool-call') return clip(`${part.toolName} ${textOf(part.input as Json)}`, 200)
      return part.type === 'tool-result' && 'value' in part.output
        ? clip(`→ ${textOf(part.output.value as Json)}`, 300)
        : []
    }),
  )
  const last = messages.findLast((message) => message.role === 'assistant')
  const answer = last && clip(replyText(last.content), 1000)
  const rule = cause === 'validation_failed' && report && brokenRules(state, report.selected)[0]?.rule_id
  return {
    cause: rule ? `check ${rule}` : cause,
    attempt: { steps: steps.slice(-STEPS_KEPT), answer, reason: clip(reason, 1000) },
  }
}

export function addUsage(total: Usage, usage: Usage): Usage {
  const sum = { ...total }
  for (const [name, value] of Object.entries(usage) as [keyof Usage, number][])
    sum[name] = (sum[name] ?? 0) + value
  return sum
}
