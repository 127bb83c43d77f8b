import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { messageOf, PawlError } from '../core/errors.ts'
import { decode } from './input.ts'

/** Adds a folder's `.env` to the environment. A variable that is already set keeps its value. */
export function loadEnv(folder: string, env: NodeJS.ProcessEnv): void {
  const file = join(folder, '.env')
  try {
    // A Python project may keep a folder of this name.
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return
    for (const [name, value] of Object.entries(parseEnv(decode(readFileSync(file))))) env[name] ??= value
  } catch (cause) {
    throw new PawlError('input_unreadable', `${file}: ${messageOf(cause)}`, { cause })
  }
}
