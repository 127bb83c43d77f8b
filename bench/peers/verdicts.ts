import { table } from '../report.ts'
import { CONTENDERS, type ContenderId } from './contenders.ts'
import { cpuPerStep, isCapped, type MeasureId, type Result, runsPerSecond } from './measures.ts'
import type { Results } from './tables.ts'

interface Target {
  title: string
  measure: MeasureId
  /** Less is better. */
  figure(result: Result): number
  ours?: ContenderId
  /** The best of these counts. */
  rivals: ContenderId[]
  rivalMeasure?: MeasureId
  most: number
}

const DURABLE = (Object.keys(CONTENDERS) as ContenderId[]).filter((id) => CONTENDERS[id].kind === 'durable')

const perStep = (what: string, rivals: ContenderId[], most: number, ours?: ContenderId) =>
  (['100', '1000'] as const).map(
    (measure): Target => ({
      title: `${what}, ${measure} steps`,
      measure,
      figure: cpuPerStep,
      ours,
      rivals,
      most,
    }),
  )

const TARGETS: Target[] = [
  ...perStep('CPU a step', DURABLE, 1 / 5),
  ...perStep('CPU a step', ['ai-sdk'], 1 / 2),
  ...perStep('CPU a step', ['floor'], 5),
  {
    title: 'CPU a step, 10000 steps against 1000',
    measure: '10000',
    figure: cpuPerStep,
    rivals: ['pawl'],
    rivalMeasure: '1000',
    most: 1.5,
  },
  ...perStep('CPU a step with a `write` tool', ['dbos'], 1 / 3, 'pawl-write'),
  {
    title: 'Time for 200 runs at once',
    measure: 'many',
    figure: (result) => 1 / runsPerSecond(result),
    rivals: DURABLE,
    most: 1 / 5,
  },
  { title: 'Time to resume', measure: 'resume', figure: ({ wall }) => wall, rivals: DURABLE, most: 1 / 4 },
  {
    title: 'Disk, 1000 steps',
    measure: '1000',
    figure: ({ diskMb }) => diskMb,
    rivals: ['floor'],
    most: 1.5,
  },
  {
    title: 'Peak memory, 1000 steps',
    measure: '1000',
    figure: ({ peakMib }) => peakMib,
    rivals: ['langgraph', 'langgraph-delta'],
    most: 1 / 2,
  },
  { title: 'Time to import', measure: 'import', figure: ({ wall }) => wall, rivals: ['ai-sdk'], most: 1 },
]

/** Judges each target whose two sides were measured. A miss fails the process. */
export function printVerdicts(results: Results): void {
  const rows = TARGETS.flatMap(({ title, measure, figure, ours = 'pawl', rivals, rivalMeasure, most }) => {
    const own = results(ours, measure)
    const measured = rivals.flatMap((id) => {
      const result = results(id, rivalMeasure ?? measure)
      return result
        ? { name: CONTENDERS[id].name + (isCapped(result) ? ' †' : ''), value: figure(result) }
        : []
    })
    const [best] = measured.toSorted((a, b) => a.value - b.value)
    if (!own || !best) return []

    const ratio = figure(own) / best.value
    const met = ratio <= most && !isCapped(own)
    if (!met) process.exitCode = 1
    const among = rivals.length > 1 ? ` (best of ${measured.length})` : ''
    return [[title, best.name + among, ratio.toFixed(3), Number(most.toFixed(3)), met ? 'yes' : 'NO']]
  })
  if (rows.length) table(['Target', 'Against', 'Pawl ÷ it', 'At most', 'Met'], rows)
}
