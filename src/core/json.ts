import { PawlError } from './errors.ts'

export type Json = null | boolean | number | string | Json[] | JsonObject
export type JsonObject = { [key: string]: Json | undefined }

const MB = 1024 * 1024

/** The largest inputs that Pawl takes, in bytes. */
export const MAX_BYTES = { 'app file': MB, task: 10 * MB, 'tool result': 50 * MB, 'model reply': 50 * MB }
const MAX_NESTING = 128

export function checkSize(what: keyof typeof MAX_BYTES, bytes: number): void {
  const limit = MAX_BYTES[what]
  if (bytes > limit) throw new PawlError('too_large', `The ${what} is over the limit of ${limit / MB} MB.`)
}

export function checkNesting(value: unknown, depth = 0): void {
  if (typeof value !== 'object' || value === null) return
  if (depth >= MAX_NESTING) {
    throw new PawlError('too_deep', `The JSON value is nested past the limit of ${MAX_NESTING} levels.`)
  }
  for (const child of Object.values(value)) checkNesting(child, depth + 1)
}

export function parseJson(text: string): Json {
  const value = JSON.parse(text)
  checkNesting(value)
  return value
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
