import { nextStep } from './next-step.ts'
import { ROOT } from './protocol.ts'
import { type Entry, type RecordOf, type RunRecord, stamp } from './records.ts'
import { type RunState, traceIn } from './state.ts'

/** The entries that end a copy of a journal. Servers go on with a run whose wait is over, but not with a copy. */
export function markAsCopy(
  state: RunState,
  origin: Omit<RecordOf<'run.copied'>, 'type'>,
  now: number,
): Entry[] {
  const records: RunRecord[] = [{ type: 'run.copied', ...origin }]
  const waitIsOver = state.life.status === 'waiting' && nextStep(state, traceIn(state, ROOT)).kind !== 'wait'
  if (waitIsOver) records.push({ type: 'run.stopped' })
  return stamp(records, state.seq, now)
}
