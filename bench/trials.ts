import { spawnSync } from 'node:child_process'
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { median } from './report.ts'

/** Of a whole trial. Times are in milliseconds. */
export type Cost = Record<'wall' | 'cpu' | 'serverCpu' | 'writtenMb' | 'peakMib' | 'diskMb', number>

/** An empty store, lent for one trial. */
export type Lender = <C extends Cost>(trial: (store: { database: string }) => C) => Promise<C>

/** All that a trial's process gets of an environment, so that no key, proxy or Node option reaches it. */
const NO_TELEMETRY = {
  LANGSMITH_TRACING: 'false',
  MASTRA_TELEMETRY_DISABLED: '1',
  OPENAI_AGENTS_DISABLE_TRACING: '1',
  DO_NOT_TRACK: '1',
}

/** `program` is plain JavaScript, so that no loader is measured with it. It ends with `report`, of measure.mjs. */
export function inFreshProcess<C extends Cost>(program: URL, trial: object, node = process.execPath): C {
  const given = JSON.stringify(trial)
  const { output, stderr, error } = spawnSync(node, [fileURLToPath(program), given], {
    encoding: 'utf8',
    env: NO_TELEMETRY,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    timeout: 600_000,
  })
  if (!output?.[3]) throw new Error(`The trial ${given} failed.\n${stderr}`, { cause: error })
  return JSON.parse(output[3])
}

export const onSqlite: Lender = async (trial) => {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  try {
    const cost = trial({ database: join(folder, 'bench.db') })
    const files = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, `${name}`)))
    return { ...cost, diskMb: files.reduce((sum, file) => sum + (file.isFile() ? file.size : 0), 0) / 1e6 }
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

/**
 * The median cost of each trial. They take turns, so that load falls on all alike. One that has taken `budget`
 * milliseconds in all sits out the rounds that are left.
 */
export async function medians<C extends Cost>(
  trials: (() => Promise<C>)[],
  rounds: number,
  budget = Number.POSITIVE_INFINITY,
): Promise<(C & { rounds: number })[]> {
  const tallies = trials.map((run) => ({ run, costs: [] as C[], spent: 0 }))
  for (let round = 0; round < rounds; round++) {
    for (const tally of tallies.filter(({ spent }) => spent < budget)) {
      const started = performance.now()
      tally.costs.push(await tally.run())
      tally.spent += performance.now() - started
    }
  }
  return tallies.map(({ costs }) => {
    const keys = Object.keys(costs[0] as C) as (keyof Cost)[]
    const middle = Object.fromEntries(keys.map((key) => [key, median(costs.map((cost) => cost[key]))]))
    return { ...(middle as C), rounds: costs.length }
  })
}
