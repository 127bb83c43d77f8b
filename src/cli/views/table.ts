import type { Line, Span } from '../text.ts'

const lengthOf = (cell: Span) => (typeof cell === 'string' ? cell : cell ? cell.text : '').length

/** Pads each cell but the last to the width of its column. */
export function table(rows: Line[]): Line[] {
  const widths: number[] = []
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, lengthOf(cell))
  }
  const gap = (cell: Span, column: number) => ' '.repeat((widths[column] ?? 0) - lengthOf(cell) + 2)
  return rows.map((row) =>
    row.flatMap((cell, column) => (column < row.length - 1 ? [cell, gap(cell, column)] : [cell])),
  )
}
