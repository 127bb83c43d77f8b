import { PawlError } from '../core/errors.ts'
import type { Json } from '../core/json.ts'

/** One row of a task file, before it is read as a task. */
export interface Entry {
  /** Where a person would look for it: "line 7", or "task 7" in a JSON array. */
  place: string
  value: Json
}

export function invalid(place: string, cause: string, hint?: string): PawlError {
  return new PawlError('invalid_tasks', `${place}: ${cause}`, { hint })
}

/** `Expected answer`, `expected_answer` and `expectedAnswer` name the same column. */
export function columnKey(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '')
}
