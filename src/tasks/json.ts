import { messageOf, PawlError } from '../core/errors.ts'
import { type Json, type JsonObject, parseJson } from '../core/json.ts'
import { columnKey, type Entry, invalid } from './entry.ts'

/** One task a line, an array of tasks, or an object that holds such an array, whatever the file is named. */
export function jsonEntries(text: string, inputNames: readonly string[]): Entry[] {
  // In one JSON document, an object opens a line only after a comma, a colon or a bracket.
  if (/[^,:[\s][ \t]*\n\s*\{/.test(text) && !/^\s*[[{]\s*[\n{]/.test(text)) return lineEntries(text)
  const tasks = taskArray(parsed(text), inputNames)
  return tasks.map((value, index) => ({ place: `task ${index + 1}`, value }))
}

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function lineEntries(text: string): Entry[] {
  return text
    .split('\n')
    .flatMap((line, index) =>
      line.trim() ? { place: `line ${index + 1}`, value: parsed(line, index + 1) } : [],
    )
}

function taskArray(value: Json, inputNames: readonly string[]): Json[] {
  if (Array.isArray(value)) return value
  const wanted = inputNames.map(columnKey)
  if (!isObject(value) || Object.keys(value).some((key) => wanted.includes(columnKey(key)))) return [value]
  const lists = Object.entries(value).filter(([, list]) => Array.isArray(list) && isObject(list[0]))
  if (lists.length > 1) {
    const names = lists.map(([name]) => JSON.stringify(name)).join(' and ')
    throw invalid('top level', `${names} could each be the tasks.`, 'Keep one list in the file.')
  }
  return (lists[0]?.[1] as Json[] | undefined) ?? [value]
}

export function parsed(text: string, firstLine = 1): Json {
  try {
    return parseJson(text)
  } catch (error) {
    if (PawlError.is(error)) throw new PawlError(error.code, `line ${firstLine}: ${error.message}`)
    const cause = messageOf(error)
    const line = firstLine + text.slice(0, faultIn(text, cause)).split('\n').length - 1
    throw invalid(`line ${line}`, `it is not valid JSON (${cause.replace(/\s+/g, ' ')}).`)
  }
}

/** V8 gives a position for most faults. For the rest it quotes the text, from ten characters before the fault. */
function faultIn(text: string, cause: string): number {
  const [, position] = /at position (\d+)/.exec(cause) ?? []
  if (position) return Number(position)
  const [, token, cut, around] = /^Unexpected token '(.)', (\.{3})?"(.*)"\.* is not/s.exec(cause) ?? []
  if (!token || !around) return text.trimEnd().length
  return cut ? text.indexOf(around) + 10 : text.indexOf(token)
}
