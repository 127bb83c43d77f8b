import { failureOf } from '../core/errors.ts'
import type { RunStatus } from '../core/lifecycle.ts'
import { type Screen, screenOf } from './screen.ts'
import { escapeUnsafe, type Line, splitLines } from './text.ts'
import { failureLines } from './views/failure.ts'

/** What a verb has to say. */
export interface Answer {
  /** Standard output under `--json`. */
  json?: unknown
  /** Standard output otherwise. */
  lines?: Line[]
  /** In place of `lines`: text that a pipe or a file must get exactly. */
  text?: string
  /** Standard error. */
  notes?: Line[]
  exit?: number
}

export interface Output {
  json: boolean
  out: Screen
  err: Screen
  /** Says an answer, and makes its exit code the process's. Of several, only the first gives JSON. */
  deliver(answer: Answer): void
}

export const EXIT_BY_STATUS: Record<RunStatus, number> = {
  completed: 0,
  failed: 1,
  cancelled: 1,
  queued: 3,
  running: 3,
  waiting: 3,
  stopped: 3,
  blocked: 3,
}

/** The codes that mean a wrong call or an unreadable input. Any other is a refusal. */
const WRONG_CALL =
  /^(invalid_.*|.*_unreadable|too_large|too_deep|no_model|unknown_model|no_grader|export_invalid|store_corrupt)$/

export function refusal(thrown: unknown): Answer {
  const error = failureOf(thrown)
  const exit = error.code === 'stopped' ? EXIT_BY_STATUS.stopped : WRONG_CALL.test(error.code) ? 2 : 1
  return { json: { error }, notes: failureLines(error), exit }
}

export const jsonLine = (value: unknown) => `${escapeUnsafe(JSON.stringify(value))}\n`

/** Takes standard output for answers alone. From here on, what an app prints goes to standard error. */
export function outputOf(host: NodeJS.Process, json: boolean): Output {
  const out = screenOf(host.stdout, host.env)
  const err = screenOf(host.stderr, host.env)
  const writeError = host.stderr.write.bind(host.stderr)
  host.stdout.write = host.stderr.write = (...written) => {
    err.status()
    return Reflect.apply(writeError, undefined, written)
  }

  let answered = false
  function deliver({ json: value, text, lines = [], notes = [], exit = 0 }: Answer): void {
    err.status()
    if (json) out.write(answered || value === undefined ? '' : jsonLine(value))
    else if (text === undefined) out.printAll(lines)
    else if (out.isTerminal) out.printAll(splitLines(text.trimEnd()).map((line) => [line]))
    else out.write(text.endsWith('\n') ? text : `${text}\n`)
    err.printAll(notes)
    answered = true
    host.exitCode = exit
  }

  return { json, out, err, deliver }
}
