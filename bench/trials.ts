import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { median } from './report.ts'

export interface Trial {
  /** A plain JavaScript file that calls `measure`, so that no loader is measured with it. */
  program: URL
  size: number
  variant?: string
}

/** Times are in milliseconds, for the whole trial. */
export type Cost = Record<'cpu' | 'wall' | 'diskMb' | 'peakMib', number>

function runOnce({ program, size, variant = '' }: Trial): Cost {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  try {
    const output = execFileSync(process.execPath, [fileURLToPath(program), folder, String(size), variant], {
      encoding: 'utf8',
      env: { ...process.env, LANGSMITH_TRACING: 'false' },
    })
    return JSON.parse(output)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

/** Each trial's median cost, in fresh processes. The trials take turns, so that load falls on all alike. */
export function runTrials<T extends Trial>(trials: T[]): (T & Cost)[] {
  const { values } = parseArgs({ options: { rounds: { type: 'string', default: '5' } }, strict: false })
  const rounds = Number(values.rounds)
  console.log(`Medians of ${rounds} fresh processes.`)
  const costs = Array.from({ length: rounds }, () => trials.map(runOnce))
  return trials.map((trial, index) => {
    const of = (key: keyof Cost) => median(costs.map((round) => (round[index] as Cost)[key]))
    return { ...trial, cpu: of('cpu'), wall: of('wall'), diskMb: of('diskMb'), peakMib: of('peakMib') }
  })
}
