/** Usage: npm run bench -- steps [--rounds N]. Exits 1 if a target is missed. */
import { type Target, table, targets } from '../report.ts'
import { type Cost, runTrials } from '../trials.ts'

const SIZES = [100, 1000]
const LONG = [...SIZES, 10_000]
const [READ, WRITE, LANGGRAPH, AI_SDK] = ['Pawl, read tool', 'Pawl, write tool', 'LangGraph, delta', 'AI SDK']

const contenders = [
  { name: READ, file: 'pawl.mjs', variant: 'read', sizes: LONG },
  { name: WRITE, file: 'pawl.mjs', variant: 'write', sizes: LONG },
  { name: LANGGRAPH, file: 'langgraph.mjs', sizes: SIZES },
  { name: AI_SDK, file: 'ai-sdk.mjs', sizes: SIZES },
  { name: 'Bare SQLite', file: 'floor.mjs', sizes: LONG },
]
const trials = LONG.flatMap((size) =>
  contenders
    .filter(({ sizes }) => sizes.includes(size))
    .map(({ name, file, variant }) => ({ name, variant, size, program: new URL(file, import.meta.url) })),
)

console.log('A scripted model, and a tool that returns 1 KB.')
const results = runTrials(trials)
const cost = (name: string, size: number) =>
  results.find((result) => result.name === name && result.size === size) as Cost
const ratio = (ours: string, theirs: string, size: number) => cost(ours, size).cpu / cost(theirs, size).cpu

table(
  ['Steps', 'Contender', 'CPU ms a step', 'Wall ms a step', 'Disk MB', 'Peak MiB'],
  results.map(({ name, size, cpu, wall, diskMb, peakMib }) => [
    size,
    name,
    (cpu / size).toFixed(3),
    (wall / size).toFixed(3),
    diskMb.toFixed(2),
    peakMib.toFixed(0),
  ]),
)
targets(
  [READ, WRITE].flatMap((ours): Target[] => [
    ...SIZES.flatMap((size): Target[] => [
      [`${ours}: CPU ÷ LangGraph's, ${size} steps`, ratio(ours, LANGGRAPH, size), 0.2],
      [`${ours}: CPU ÷ the AI SDK's, ${size} steps`, ratio(ours, AI_SDK, size), 0.5],
    ]),
    [`${ours}: MB on disk, 1000 steps`, cost(ours, 1000).diskMb, 2.2],
  ]),
)
