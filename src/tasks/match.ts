import { hashOf } from '../core/hash.ts'
import { type Json, parseJson, textOf } from '../core/json.ts'

/** Spreadsheets and data frames write 4 as 4.0, and text from a web page has no-break spaces. */
const fold = (text: string) =>
  text
    .trim()
    .normalize()
    .toLowerCase()
    .replaceAll('\u00a0', ' ')
    .replace(/^(-?\d+)\.0+$/, '$1')

/** The default grader. Case and outer space don't count, nor does the spelling of an expected JSON value. */
export function matchesExpected(answer: string, expected: Json): boolean {
  if (typeof expected === 'string') return fold(answer) === fold(expected)
  try {
    return hashOf(parseJson(fold(answer))) === hashOf(parseJson(fold(textOf(expected))))
  } catch {
    return false
  }
}
