import type { RunRecord } from '../core/records.ts'
import type { Intent } from '../core/state.ts'

/** Two clocks, in milliseconds. The first can be set, and so may jump either way. */
interface Clock {
  now(): number
  /** Since the machine started. It never jumps, and says nothing of another machine or an earlier start. */
  uptime(): number
}

const machineUptime = () => Number(process.hrtime.bigint() / 1_000_000n)

/** A clock other than the machine's, such as a test's, is taken at its word. */
export const clockOf = (now: () => number): Clock => ({ now, uptime: now === Date.now ? machineUptime : now })

/** Less than this may be no more than a pause between reading the one clock and the other. */
const LEAST_JUMP = 5000

/** Returns a function that puts a record before others if the clock has jumped since its last call. */
export function jumpRecorder({ now, uptime }: Clock) {
  let offset = now() - uptime()
  return (records: RunRecord[]): RunRecord[] => {
    const by = now() - uptime() - offset
    if (Math.abs(by) < LEAST_JUMP || records.length === 0) return records
    offset += by
    return [{ type: 'clock.jumped', by }, ...records]
  }
}

/** How long an attempt may still land. The slower clock decides, unless it has gone back and so knows nothing. */
export function timeLeft({ now, uptime }: Clock, intent: Intent): number {
  const readings = [now() - intent.at, uptime() - intent.uptime].filter((passed) => passed >= 0)
  return intent.deadline - intent.at - (readings.length ? Math.min(...readings) : 0)
}
