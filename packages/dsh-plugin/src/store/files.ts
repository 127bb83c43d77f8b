import { randomUUID } from 'node:crypto'
import { link, mkdir, open, readFile, rename, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { messageOf, PawlError } from '../../../../src/core/errors.ts'

/** A `catch` handler that turns these system errors into undefined, and throws any other. */
export function tolerate(...codes: string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error
  }
}

export function readText(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch(tolerate('ENOENT'))
}

export async function readJson<T>(path: string): Promise<T | undefined> {
  const text = await readText(path)
  try {
    return text === undefined ? undefined : JSON.parse(text.trim())
  } catch (cause) {
    throw new PawlError('invalid-json', `${path} is not JSON: ${messageOf(cause)}`, { cause })
  }
}

interface WriteOptions {
  mode?: number
  /** Fail with EEXIST rather than replace a file. */
  exclusive?: boolean
}

/** A reader, or a crash, finds either the old file or the whole new one. */
export async function writeText(path: string, text: string, { mode = 0o600, exclusive }: WriteOptions = {}) {
  await mkdir(dirname(path), { recursive: true })
  const draft = `${path}.${randomUUID()}.tmp`
  try {
    const file = await open(draft, 'wx', mode)
    await file
      .writeFile(text)
      .then(() => file.sync())
      .finally(() => file.close())
    await (exclusive ? link : rename)(draft, path)
  } finally {
    await rm(draft, { force: true })
  }
}

export function writeJson(path: string, value: unknown, options?: WriteOptions): Promise<void> {
  return writeText(path, `${JSON.stringify(value, null, 2)}\n`, options)
}
