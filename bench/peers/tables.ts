import { table } from '../report.ts'
import { CONTENDERS, type Contender, type ContenderId } from './contenders.ts'
import { cpuPerStep, isCapped, type MeasureId, type Result, runsPerSecond } from './measures.ts'

export type Results = (contender: ContenderId, measure: MeasureId) => Result | undefined

type Column = [title: string, measure: MeasureId, figure: (result: Result) => number]

const TABLES: Record<string, Column[]> = {
  'One run': [
    ['CPU ms a step, 100 steps', '100', cpuPerStep],
    ['1,000 steps', '1000', cpuPerStep],
    ['10,000 steps', '10000', cpuPerStep],
    ['Wall ms a step, 1,000', '1000', ({ wall, steps }) => wall / steps],
    ['Disk MB', '1000', ({ diskMb }) => diskMb],
    ['Written MB', '1000', ({ writtenMb, diskMb }) => diskMb && writtenMb],
    ['Peak MiB', '1000', ({ peakMib }) => peakMib],
  ],
  '200 runs of 10 steps at once': [
    ['Runs/s', 'many', runsPerSecond],
    ['CPU ms a step', 'many', cpuPerStep],
    ["Of that, PostgreSQL's", 'many', ({ serverCpu, steps }) => serverCpu / steps],
    ['Peak MiB', 'many', ({ peakMib }) => peakMib],
  ],
  Starting: [
    ['Resume ms', 'resume', ({ wall }) => wall],
    ['CPU', 'resume', ({ cpu }) => cpu],
    ['Import ms', 'import', ({ wall }) => wall],
    ['CPU', 'import', ({ cpu }) => cpu],
    ['Import, open and one step, ms', 'cold', ({ wall }) => wall],
    ['CPU', 'cold', ({ cpu }) => cpu],
  ],
}

const number = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 })

export function printTables(results: Results): void {
  const contenders = Object.entries(CONTENDERS) as [ContenderId, Contender][]
  for (const [title, all] of Object.entries(TABLES)) {
    const columns = all.filter(([, measure]) => contenders.some(([id]) => results(id, measure)))
    const rows = contenders.flatMap(([id, { name }]) => {
      const cells = columns.map(([, measure, figure]) => {
        const result = results(id, measure)
        if (!result || !figure(result) || result.steps === 0) return ''
        return number.format(figure(result)) + (isCapped(result) ? ' †' : '')
      })
      return cells.some(Boolean) ? [[name, ...cells]] : []
    })
    if (rows.length) table([title, ...columns.map(([name]) => name)], rows)
  }
}
