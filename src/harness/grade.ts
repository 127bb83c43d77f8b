import type { Binding } from '../application/bind.ts'
import { within } from '../core/attempt.ts'
import { PawlError } from '../core/errors.ts'
import { clip, type Json, textOf } from '../core/json.ts'
import { replyText } from '../core/messages.ts'
import { brokenRules } from '../core/next-step.ts'
import { ROOT } from '../core/protocol.ts'
import { type RunState, traceIn } from '../core/state.ts'
import type { FailedAttempt } from '../improve/propose/prompt.ts'
import { checkScore } from '../improve/rollout.ts'
import type { Task } from '../improve/task.ts'
import type { RunResult } from '../runtime/result.ts'
import { matchesExpected } from '../tasks/match.ts'

/** What went wrong in a rollout. An eval groups them by `cause`. */
export type Failure = FailedAttempt & { cause: string }

const GRADE_TIMEOUT = 120_000
const STEPS_KEPT = 12

/** Refuses, before anything is spent, tasks that could not be scored. */
export function checkGradable({ app, declaration }: Binding, tasks: readonly Task[]): void {
  if (!Array.isArray(tasks)) {
    throw new PawlError('invalid_argument', 'The tasks must be an array.', {
      hint: 'Read a file with readTasks.',
    })
  }
  if (tasks.length === 0) throw new PawlError('too_few_tasks', 'There are no tasks.')
  const bad = tasks.findIndex((task) => typeof task?.input !== 'string' || !task.input.trim())
  if (bad >= 0) throw new PawlError('invalid_argument', `Task ${bad + 1} has no input.`)

  const checked = declaration.checks.length > 0 || !!declaration.roles[declaration.root]?.checks.length
  const ungraded = tasks.findIndex((task) => task.expected === undefined && !task.visibleOnly)
  if (app.grade || checked || ungraded < 0) return
  throw new PawlError('no_grader', `Task ${ungraded + 1} has no expected answer, so any answer would pass.`, {
    hint: 'Give each task an `expected`, or give the app checks or a `grade` function.',
  })
}

/** The score of a run that has ended: by the app's grader, or else the expected answer, or else its checks. */
export async function grade(
  { app }: Binding,
  { input, expected }: Task,
  { error, output }: RunResult,
): Promise<number> {
  if (error) return 0
  const content = textOf(output)
  if (!app.grade) return Number(expected === undefined || matchesExpected(content, expected))
  const given = await within(GRADE_TIMEOUT, 'It', () => app.grade?.({ input, expected, output, content }))
  return checkScore(typeof given === 'boolean' ? Number(given) : given)
}

/** Why a run fell short of a full score, and what it did on the way. */
export function failureIn(state: RunState, { app }: Binding, score: number): Failure {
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
  const { code, message } =
    state.life.error ??
    (app.grade
      ? { code: 'low_score', message: `The grader gave it ${score} out of 1.` }
      : { code: 'wrong_answer', message: 'The answer is not the expected one.' })
  const rule = code === 'validation_failed' && report && brokenRules(state, report.selected)[0]?.rule_id
  return {
    cause: rule ? `check ${rule}` : code,
    steps: steps.slice(-STEPS_KEPT),
    answer: last && clip(replyText(last.content), 1000),
    reason: clip(message, 1000),
  }
}
