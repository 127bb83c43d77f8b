import { createReadStream } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { messageOf, PawlError } from '../core/errors.ts'
import { checkSize, type Json, parseJson } from '../core/json.ts'

/** An argument's text: itself, a file's for `@file`, or standard input's for `-`. */
export async function readArgument(argument: string): Promise<string> {
  if (argument !== '-' && !argument.startsWith('@')) return argument
  const file = argument.slice(1)
  try {
    const chunks: Buffer[] = []
    let size = 0
    for await (const chunk of argument === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length
      checkSize('task', size)
      chunks.push(chunk)
    }
    return decode(Buffer.concat(chunks))
  } catch (cause) {
    if (PawlError.is(cause)) throw cause
    const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT'
    throw new PawlError('input_unreadable', `${file || 'Standard input'}: ${messageOf(cause)}`, {
      cause,
      hint: missing ? 'To give text that starts with @, pass - and write it to standard input.' : undefined,
    })
  }
}

export async function readJsonFile(file: string): Promise<Json> {
  try {
    return parseJson(decode(await readFile(file)))
  } catch (cause) {
    throw new PawlError('input_unreadable', `${file}: ${messageOf(cause)}`, { cause })
  }
}

export function decode(bytes: Uint8Array): string {
  return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n')
}

export function jsonFrom(what: string, text: string): Json {
  try {
    return parseJson(text)
  } catch (cause) {
    throw new PawlError('invalid_argument', `${what} is not valid JSON. ${messageOf(cause)}`, { cause })
  }
}

/** JSON where the text opens as JSON does, and otherwise the text itself. */
export const resultFrom = (text: string): Json =>
  /^\s*([[{"]|(true|false|null)\s*$)/.test(text) ? jsonFrom('The result', text) : text
