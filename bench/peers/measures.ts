import type { Cost } from '../trials.ts'
import type { Contender } from './contenders.ts'

export interface Measure {
  /** Steps in a run, and runs at once. */
  size: number
  runs?: number
  phase?: 'resume' | 'import' | 'cold'
  takes?(contender: Contender): boolean
}

const hasLibraries = ({ libraries }: Contender) => libraries !== undefined

export const MEASURES = {
  100: { size: 100 },
  1000: { size: 1000 },
  10000: { size: 10_000, takes: ({ kind, postgres }) => (kind === 'pawl' && !postgres) || kind === 'floor' },
  many: { size: 10, runs: 200 },
  resume: { size: 1000, phase: 'resume', takes: ({ kind }) => kind !== 'plain' },
  import: { size: 0, phase: 'import', takes: hasLibraries },
  cold: { size: 1, phase: 'cold', takes: hasLibraries },
} satisfies Record<string, Measure>

export type MeasureId = `${keyof typeof MEASURES}`

/** `steps` were made in all, of `planned`. They are fewer if the trial reached its time cap. */
export type Result = Cost & { steps: number; planned: number; rounds: number }

export const cpuPerStep = ({ cpu, steps }: Result) => cpu / steps
export const runsPerSecond = ({ wall, steps }: Result) => (1000 * steps) / MEASURES.many.size / wall
export const isCapped = ({ steps, planned }: Result) => steps < planned
