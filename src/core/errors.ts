const MARKER = Symbol.for('pawl.error')

/** The one error class. Programs branch on `code`; people read `message`, then `hint`. */
export class PawlError extends Error {
  override readonly name = 'PawlError'
  readonly code: string
  readonly hint: string | undefined
  readonly [MARKER] = true

  constructor(code: string, message: string, { hint, ...options }: { hint?: string; cause?: unknown } = {}) {
    super(message, options)
    this.code = code
    this.hint = hint
  }

  /** Unlike `instanceof`, this also knows errors from a second installed copy of Pawl. */
  static is(error: unknown, code?: string): error is PawlError {
    return error instanceof Error && MARKER in error && (!code || (error as PawlError).code === code)
  }
}

/** An error as it is stored and printed. */
export interface Failure {
  code: string
  message: string
  hint?: string
}

export function messageOf(error: unknown): string {
  const { message } = Object(error)
  return (typeof message === 'string' && message) || String(error) || 'It failed, and gave no reason.'
}

export function failureOf(error: unknown): Failure {
  if (!PawlError.is(error)) return { code: 'internal_error', message: messageOf(error) }
  return { code: error.code, message: error.message, ...(error.hint && { hint: error.hint }) }
}

export const errorOf = ({ code, message, hint }: Failure) => new PawlError(code, message, { hint })

/** The closing sentence of a message about a name that is not among the valid ones. */
export function choices(names: Iterable<string>): string {
  const list = [...names]
  return list.length ? `Valid choices: ${list.join(', ')}.` : 'There are none.'
}
