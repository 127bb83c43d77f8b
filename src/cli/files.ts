import { readFileSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { decode } from '../core/decode.ts'
import { messageOf, PawlError } from '../core/errors.ts'

export function unreadable(file: string, cause: unknown, hint?: string): PawlError {
  const code = PawlError.is(cause) ? cause.code : 'input_unreadable'
  return new PawlError(code, `${file}: ${messageOf(cause)}`, { cause, hint })
}

/** Adds a folder's `.env` to the environment. A variable that is already set keeps its value. */
export function loadEnv(folder: string, env: NodeJS.ProcessEnv): void {
  const file = join(folder, '.env')
  try {
    // A Python project may keep a folder of this name.
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return
    // Node's own parser loses the variable that follows a line of spaces.
    const { parse }: typeof import('dotenv') = createRequire(import.meta.url)('dotenv')
    const variables = parse(decode(readFileSync(file)))
    for (const [name, value] of Object.entries(variables)) env[name] ??= value
  } catch (cause) {
    throw unreadable(file, cause)
  }
}
