import { appendFile, type FileHandle, open } from 'node:fs/promises'
import { tolerate } from './files.ts'
import { withLock } from './lock.ts'

type Parse<T> = (line: string) => T | undefined

const NEWLINE = 0x0a

export function parseLine<T>(line: string): T | undefined {
  try {
    return JSON.parse(line)
  } catch {
    return undefined
  }
}

/** The lines that `parse` accepts, oldest first. Undefined if there is no such file. */
export async function readLines<T>(path: string, parse: Parse<T> = parseLine): Promise<T[] | undefined> {
  const file = await open(path).catch(tolerate('ENOENT'))
  if (!file) return undefined
  const values: T[] = []
  for await (const line of file.readLines()) {
    const value = parse(line.trim())
    if (value) values.push(value)
  }
  return values
}

/**
 * Appends one JSON line, flushed and safe across processes. `build` gets the last line that `parse`
 * accepts. A last line that a crash tore is first moved to `<path>.torn`.
 */
export function appendLine<T, Last = unknown>(
  path: string,
  build: (last: Last | undefined) => T,
  parse: Parse<Last> = parseLine,
): Promise<T> {
  return withLock(`${path}.lock`, 'file-locked', async () => {
    const file = await open(path, 'a+', 0o600)
    try {
      const { last, unfinished, size } = await readTail(file, parse)
      const whole = parseLine(unfinished.toString()) !== undefined
      if (unfinished.length && !whole) {
        await appendFile(`${path}.torn`, Buffer.concat([unfinished, Buffer.of(NEWLINE)]), { mode: 0o600 })
        await file.truncate(size - unfinished.length)
      }
      const value = build(last)
      await file.appendFile(`${whole ? '\n' : ''}${JSON.stringify(value)}\n`)
      await file.sync()
      return value
    } finally {
      await file.close()
    }
  })
}

/** Reads back from the end, so that an append costs the same however long the file is. */
async function readTail<T>(file: FileHandle, parse: Parse<T>) {
  const { size } = await file.stat()
  for (let window = 16_384; ; window *= 4) {
    const start = Math.max(0, size - window)
    const { buffer } = await file.read({ buffer: Buffer.alloc(size - start), position: start })
    const lines = buffer.toString().split('\n')
    const line = lines.slice(start ? 1 : 0).findLast((each) => parse(each.trim()))
    if (line === undefined && start > 0) continue
    const unfinished = buffer.subarray(buffer.lastIndexOf(NEWLINE) + 1)
    return { last: line === undefined ? undefined : parse(line.trim()), unfinished, size }
  }
}
