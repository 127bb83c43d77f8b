import { PawlError } from './errors.ts'

export type Json = null | boolean | number | string | Json[] | JsonObject
export type JsonObject = { [key: string]: Json | undefined }

const MB = 1024 * 1024

/** The largest inputs that Pawl takes, in bytes. */
export const MAX_BYTES = {
  'app file': MB,
  task: 10 * MB,
  // The largest task, with room for its escapes and the fields around it.
  'request body': 12 * MB,
  'tool result': 50 * MB,
  'model reply': 50 * MB,
  'JSON file': 50 * MB,
  // The largest result, if each of its characters needs an escape.
  'exported record': 320 * MB,
  // Just under the longest string that V8 can hold.
  'task file': 500 * MB,
}
const MAX_NESTING = 128

export function checkSize(what: keyof typeof MAX_BYTES, bytes: number): void {
  const limit = MAX_BYTES[what]
  if (bytes > limit) throw new PawlError('too_large', `The ${what} is over the limit of ${limit / MB} MB.`)
}

export function checkDepth(levels: number): void {
  if (levels <= MAX_NESTING) return
  throw new PawlError('too_deep', `The JSON value is nested past the limit of ${MAX_NESTING} levels.`)
}

export function checkNesting(value: unknown, depth = 0): void {
  if (typeof value !== 'object' || value === null) return
  checkDepth(depth + 1)
  for (const child of Object.values(value)) checkNesting(child, depth + 1)
}

/** It measures the nesting first, since each level that is parsed takes fifty times the room of its brackets. */
export function parseJson(text: string, depth = 0): Json {
  for (let at = 0, levels = depth; text.length > MAX_NESTING && at < text.length; at++) {
    const character = text[at]
    if (character === '"') at = endOfString(text, at)
    else if (character === '[' || character === '{') checkDepth(++levels)
    else if (character === ']' || character === '}') levels--
  }
  return JSON.parse(text)
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at > 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0
    while (text[at - 1 - backslashes] === '\\') backslashes++
    if (backslashes % 2 === 0) return at
  }
  return text.length
}

/** A string as it is, and any other value as JSON. */
export function textOf(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

/** The start of a text, never cut inside a surrogate pair. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…`
}

/** A reply without the code fence that models like to put around JSON. */
export function unfenced(text: string): string {
  const trimmed = text.trim()
  return /^```[a-z]*\s(.*)```$/is.exec(trimmed)?.[1] ?? trimmed
}
