// One contender on the workload. Its file exports `open`, which gives `{ run(id), resume(id), close() }`.
import { report, stopwatch, trial } from '../measure.mjs'
import { progress, verify } from './workload.mjs'

const { file, runs, phase, cap } = trial
const ids = Array.from({ length: runs }, (_, index) => `run-${index}`)

// The clock starts before the import for a cold start, before the store opens for a resume, and else after both.
let elapsed = phase === 'cold' && stopwatch()
const { open } = await import(`./contenders/${file}`)
elapsed ||= phase === 'resume' && stopwatch()
const { run, resume = run, close } = await open()
elapsed ||= stopwatch()

const deadline = performance.now() + cap
const soFar = () => ({ ...elapsed(), steps: progress.steps })
let cost

progress.onModelCall = (isLast) => {
  if (phase === 'resume') cost ??= soFar()
  else if (performance.now() > deadline || (isLast && phase === 'die')) report(soFar(), 'SIGKILL')
}
const answers = await Promise.all(ids.map((id) => (phase === 'resume' ? resume(id) : run(id))))
cost ??= soFar()

verify(answers)
await close?.()
report(cost)
