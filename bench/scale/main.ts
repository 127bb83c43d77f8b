/** Usage: npm run bench -- scale [--rounds N]. Start-up, many runs at once and a resume, on the steps workload. */
import { table } from '../report.ts'
import { runTrials } from '../trials.ts'

const RUNS = 200
const contender = (name: string, file: string) => ({
  name,
  variant: 'read',
  program: new URL(`../steps/${file}`, import.meta.url),
})
const durable = [contender('Pawl, read tool', 'pawl.mjs'), contender('LangGraph, delta', 'langgraph.mjs')]
const all = [...durable, contender('AI SDK', 'ai-sdk.mjs'), contender('Bare SQLite', 'floor.mjs')]

const crowded = runTrials(all.map((each) => ({ ...each, size: 10, runs: RUNS })))
table(
  [`${RUNS} runs of 10 steps at once`, 'CPU ms to start', 'CPU ms a run', 'Runs a second', 'Peak MiB'],
  crowded.map(({ name, startup, cpu, wall, peakMib }) => [
    name,
    startup.toFixed(0),
    (cpu / RUNS).toFixed(2),
    ((1000 * RUNS) / wall).toFixed(0),
    peakMib.toFixed(0),
  ]),
)

console.log()
const resumed = runTrials(durable.map((each) => ({ ...each, size: 1000, resumed: true })))
table(
  ['Finishing a run killed after step 1000', 'CPU ms', 'Wall ms'],
  resumed.map(({ name, cpu, wall }) => [name, cpu.toFixed(0), wall.toFixed(0)]),
)
