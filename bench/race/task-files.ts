import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const input = (index: number) => `Ticket ${index}: my card has not arrived, and I ordered it over a week ago.`
const json = (index: number) => JSON.stringify({ input: input(index), expected: `label-${index % 77}` })

const FORMATS: Record<string, (indexes: number[]) => string> = {
  jsonl: (indexes) => indexes.map(json).join('\n'),
  json: (indexes) => `[${indexes.map(json).join(',\n')}]`,
  csv: (indexes) =>
    `input,expected\n${indexes.map((index) => `"${input(index)}",label-${index % 77}`).join('\n')}`,
}

export interface Cost {
  cpuMs: number
  peakMb: number
}

/** The cost of 10,000 and of 100,000 tasks in each format, each in a process of its own. */
export function measureTaskFiles(): { format: string; small: Cost; large: Cost }[] {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  const jiti = fileURLToPath(new URL('../../node_modules/jiti/lib/jiti-cli.mjs', import.meta.url))
  const script = fileURLToPath(new URL('read-and-split.ts', import.meta.url))
  try {
    return Object.entries(FORMATS).map(([format, write]) => {
      const measure = (count: number): Cost => {
        const file = join(folder, `${count}.${format}`)
        writeFileSync(file, write(Array.from({ length: count }, (_, index) => index)))
        return JSON.parse(
          execFileSync(process.execPath, ['--expose-gc', jiti, script, file], { encoding: 'utf8' }),
        )
      }
      return { format, small: measure(10_000), large: measure(100_000) }
    })
  } finally {
    rmSync(folder, { recursive: true })
  }
}
