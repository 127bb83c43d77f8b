import { PawlError } from '../core/errors.ts'

const MAX_ROWS = 1_000_000

const [NEWLINE, RETURN, SPACE, QUOTE, BACKSLASH, OPEN, CLOSE] = Buffer.from('\n\r "\\{}')
const SEPARATORS = [...Buffer.from(',;|')]

/** Passes a task file on, and refuses it once it has too many rows, which is long before it could be parsed. */
export async function* countingRows(stream: AsyncIterable<Buffer>, isJson: (start: Buffer) => boolean) {
  let count: ((chunk: Buffer) => number) | undefined
  for await (const chunk of stream) {
    count ??= isJson(chunk) ? objectCounter() : lineCounter()
    if (count(chunk) > MAX_ROWS) {
      throw new PawlError(
        'too_large',
        `The task file is over the limit of ${MAX_ROWS.toLocaleString('en')} rows.`,
      )
    }
    yield chunk
  }
}

/** Counts the rows that hold a value, less the header. A row ends at a line end outside quotes. */
function lineCounter() {
  let [rows, quoted, filled] = [0, false, false]
  return (chunk: Buffer) => {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number
      if (byte === QUOTE) quoted = !quoted
      else if (!quoted && (byte === NEWLINE || byte === RETURN)) {
        if (filled) rows++
        filled = false
      } else filled ||= byte > (SPACE as number) && !SEPARATORS.includes(byte)
    }
    return rows + Number(filled) - 1
  }
}

/** Counts the outermost objects or, while there is only one, those just inside it. */
function objectCounter() {
  let [outer, inner, depth, quoted, escaped] = [0, 0, 0, false, false]
  return (chunk: Buffer) => {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at]
      if (escaped) escaped = false
      else if (byte === QUOTE) quoted = !quoted
      else if (quoted) escaped = byte === BACKSLASH
      else if (byte === CLOSE) depth--
      else if (byte === OPEN && ++depth === 1) outer++
      else if (byte === OPEN && depth === 2) inner++
    }
    return outer === 1 ? inner : outer
  }
}
