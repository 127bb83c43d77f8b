import { hashOf } from '../core/hash.ts'
import { type Json, parseJson, textOf } from '../core/json.ts'

/** The default grader. Case and outer space don't count, nor does the layout of an expected object or array. */
export function matchesExpected(answer: string, expected: Json): boolean {
  const fold = (text: string) => text.trim().normalize().toLowerCase()
  if (typeof expected !== 'object') return fold(answer) === fold(textOf(expected))
  try {
    return hashOf(parseJson(fold(answer))) === hashOf(parseJson(fold(textOf(expected))))
  } catch {
    return false
  }
}
