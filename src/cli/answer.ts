import { failureOf } from '../core/errors.ts'
import type { RunStatus } from '../core/lifecycle.ts'
import type { Screen } from './screen.ts'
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

export interface Screens {
  json: boolean
  out: Screen
  err: Screen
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
const WRONG_CALL = /^(invalid_.*|.*_unreadable|too_large|too_deep|no_model|unknown_model|export_invalid)$/

export function refusal(thrown: unknown): Answer {
  const error = failureOf(thrown)
  return { json: { error }, notes: failureLines(error), exit: WRONG_CALL.test(error.code) ? 2 : 1 }
}

export const jsonLine = (value: unknown) => `${escapeUnsafe(JSON.stringify(value))}\n`

export function deliver({ json, out, err }: Screens, answer: Answer): void {
  const { text, lines = [], notes = [] } = answer
  err.status()
  if (json) out.write(answer.json === undefined ? '' : jsonLine(answer.json))
  else if (text === undefined) out.print(...lines)
  else if (out.isTerminal) out.print(...splitLines(text.trimEnd()).map((line) => [line]))
  else out.write(text.endsWith('\n') ? text : `${text}\n`)
  err.print(...notes)
}
