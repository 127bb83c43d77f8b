// A contender's packages, and nothing of the workload.
import { report, stopwatch, trial } from '../measure.mjs'

const elapsed = stopwatch()
for (const library of trial.libraries) await import(library)
report(elapsed())
