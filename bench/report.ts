type Cell = string | number
export type Target = [name: string, measured: number, most: number]

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  return ((sorted[(sorted.length - 1) >> 1] as number) + (sorted[sorted.length >> 1] as number)) / 2
}

/** Prints a Markdown table. */
export function table(titles: string[], rows: Cell[][]): void {
  const lines = [titles, titles.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`)
  console.log(`\n${lines.join('\n')}`)
}

/** Prints each figure beside the most that it may be. A miss fails the process. */
export function targets(rows: Target[]): void {
  table(
    ['Target', 'Measured', 'At most', 'Met'],
    rows.map(([name, measured, most]) => [name, measured.toFixed(2), most, measured <= most ? 'yes' : 'NO']),
  )
  if (!rows.every(([, measured, most]) => measured <= most)) process.exitCode = 1
}
