import { isUtf8 } from 'node:buffer'
import { createReadStream } from 'node:fs'
import { basename } from 'node:path'
import { getMimeType } from 'hono/utils/mime'
import { bytesOf } from '../core/bytes.ts'
import { decode } from '../core/decode.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import type { FileInput } from '../core/files.ts'
import { type Json, parseJson } from '../core/json.ts'
import type { Task } from '../runtime/contract.ts'
import { parsed } from '../tasks/json.ts'
import { unreadable } from './files.ts'

/** An argument's text: itself, a file's for `@file`, or standard input's for `-`. */
export async function readArgument(argument: string): Promise<string> {
  if (argument !== '-' && !argument.startsWith('@')) return argument
  const file = argument.slice(1)
  try {
    // An editor or `echo` adds a line end, and the same task must be the same with or without it.
    return decode(await bytesOf(argument === '-' ? process.stdin : createReadStream(file), 'task')).trimEnd()
  } catch (cause) {
    const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT'
    const hint = 'To give text that starts with @, pass - and write it to standard input.'
    throw unreadable(file || 'Standard input', cause, missing ? hint : undefined)
  }
}

export async function readTask(argument: string, paths: string[] = []): Promise<Task> {
  const objective = await readArgument(argument)
  return paths.length ? { objective, files: await Promise.all(paths.map(readAttachment)) } : objective
}

async function readAttachment(path: string): Promise<FileInput> {
  const data = await bytesOf(createReadStream(path), 'task').catch((cause) => {
    throw unreadable(path, cause)
  })
  const byName = getMimeType(path.toLowerCase())
  if (isUtf8(data) && byName !== 'application/pdf') {
    return { name: basename(path), mediaType: 'text/plain', data: Buffer.from(decode(data)) }
  }
  if (!byName || byName.startsWith('text/'))
    throw unreadable(path, 'It is not UTF-8 text, an image or a PDF.')
  return { name: basename(path), mediaType: byName, data }
}

export async function readJsonFile(file: string): Promise<Json> {
  try {
    return parsed(decode(await bytesOf(createReadStream(file), 'JSON file')))
  } catch (cause) {
    throw unreadable(file, PawlError.is(cause, 'invalid_tasks') ? cause.message : cause)
  }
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
