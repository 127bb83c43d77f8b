import type { Edit } from './edit.ts'
import type { Harness } from './harness.ts'
import type { AskModel } from './propose/propose.ts'
import type { Preregistration, Setting } from './race/preregistration.ts'
import type { Report } from './race/report.ts'
import type { RaceHost, RaceProgress } from './race/run.ts'

/** All that `improve` needs from the program that runs the agent. It is scoped to one app. */
export interface ImproveHost extends RaceHost {
  setting: Setting
  /** The active revision, or null when there is none. */
  incumbent: string | null
  /** The active harness with these edits stacked on it. */
  harnessWith(edits: readonly Edit[]): Harness
  proposer: { model: string; ask: AskModel }
  /** Edits from failures inside runs, waiting for a race. Oldest first, as are `reports`. */
  queued(): Promise<Edit[]>
  reports(): Promise<Report[]>
  /** Every task hash that `markUsed` was ever given. */
  usedTasks(): Promise<ReadonlySet<string>>
  /** Called before a race's first wave of rollouts, and after each. A resumed race tells of them all again. */
  noteWave(preregistration: Preregistration, progress: RaceProgress): Promise<void>
}
