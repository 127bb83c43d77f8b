import { CsvError, parse } from 'csv-parse/sync'
import { choices } from '../core/errors.ts'
import { clip } from '../core/json.ts'
import { columnKey, type Entry, invalid } from './entry.ts'

const DELIMITERS = [',', ';', '\t', '|']
const MAX_TITLE_LINES = 50

/** The header is the first line that names an input column. It settles the separator too. */
export function csvEntries(text: string, inputNames: readonly string[]): Entry[] {
  const { delimiter, names, line, offset } = findHeader(text, inputNames)
  const header = names.map(columnKey).join()
  const entries: Entry[] = []
  let linesRead = line - 1

  const take = (cells: string[], { lines }: { lines: number }) => {
    const place = `line ${linesRead + 1}`
    linesRead = line - 1 + lines
    // Exports that were joined end to end repeat their header.
    if (cells.every((cell) => !cell.trim()) || cells.map(columnKey).join() === header) return null
    if (cells.some((cell, index) => cell.trim() && index >= names.length)) {
      const hint = `Put double quotes around a value that holds ${JSON.stringify(delimiter)}.`
      throw invalid(place, `it has ${cells.length} values, and the header has ${names.length}.`, hint)
    }
    const value = Object.fromEntries(names.map((name, index) => [name, cells[index]?.trim() || null]))
    entries.push({ place, value })
    return null
  }

  try {
    parse(text.slice(offset), { delimiter, trim: true, relax_column_count: true, on_record: take })
  } catch (error) {
    if (!(error instanceof CsvError)) throw error
    const hint = 'Put double quotes around the whole value, and write each quote inside it twice.'
    throw invalid(`line ${linesRead + 1}`, 'a double quote is out of place or never closed.', hint)
  }
  return entries
}

function findHeader(text: string, inputNames: readonly string[]) {
  const wanted = inputNames.map(columnKey)
  let widest: string[] = []
  let offset = 0
  for (const [index, line] of text.split('\n', MAX_TITLE_LINES).entries()) {
    const readings = DELIMITERS.map((delimiter) => ({ delimiter, names: cellsOf(line, delimiter) }))
    for (const { delimiter, names } of readings.sort((a, b) => b.names.length - a.names.length)) {
      if (widest.length < Math.min(2, names.filter(Boolean).length)) widest = names.filter(Boolean)
      if (!names.some((name) => wanted.includes(columnKey(name)))) continue
      const repeated = names.find((name, at) => name && names.indexOf(name) !== at)
      if (repeated) throw invalid(`line ${index + 1}`, `two columns are named ${JSON.stringify(repeated)}.`)
      return { delimiter, names, line: index + 1, offset }
    }
    offset += line.length + 1
  }
  const hint = `Name the column that holds the input (--input-column). ${choices(widest.map((name) => JSON.stringify(clip(name, 40))))}`
  throw invalid('header', `no column is named ${JSON.stringify(inputNames[0])}.`, hint)
}

function cellsOf(line: string, delimiter: string): string[] {
  return parse(line, { delimiter, trim: true, relax_quotes: true, skip_records_with_error: true })[0] ?? []
}
