import { spawnSync } from 'node:child_process'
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
  /** How many runs share the process at once. */
  runs?: number
  /** A first process is killed at the last model call, and only the second is measured. */
  resumed?: boolean
}

const MEASURES = ['startup', 'cpu', 'wall', 'diskMb', 'peakMib'] as const

/** Times are in milliseconds, for the whole trial. */
export type Cost = Record<(typeof MEASURES)[number], number>

function runOnce({ program, ...trial }: Trial): Cost {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  const start = (phase?: string) =>
    spawnSync(process.execPath, [fileURLToPath(program), folder, JSON.stringify({ ...trial, phase })], {
      encoding: 'utf8',
      env: { ...process.env, LANGSMITH_TRACING: 'false' },
    })
  try {
    const killed = trial.resumed && start('die')
    if (killed && killed.signal !== 'SIGKILL') throw new Error(`${program} was not killed.\n${killed.stderr}`)
    const { status, stdout, stderr } = start(killed ? 'resume' : undefined)
    if (status !== 0) throw new Error(`${program} failed.\n${stderr}`)
    return JSON.parse(stdout)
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
    return { ...trial, ...(Object.fromEntries(MEASURES.map((key) => [key, of(key)])) as Cost) }
  })
}
