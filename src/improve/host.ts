import type { Edit } from './edit.ts'
import type { Harness } from './harness.ts'
import type { AskModel } from './propose.ts'
import type { Tried } from './propose-prompt.ts'
import type { Setting } from './race/preregistration.ts'
import type { RaceHost } from './race/run.ts'

/** All that improvement needs from the program that runs the agent. It is scoped to one app. */
export interface Host extends RaceHost {
  setting: Setting
  /** The active revision, or null when there is none. */
  incumbent: string | null
  /** The tools that a rollout can neither run nor simulate. */
  unsimulated: readonly string[]
  /** The active harness with these edits stacked on it. */
  describe(edits: readonly Edit[]): Harness
  proposer: { model: string; ask: AskModel }
  /** What earlier races showed, oldest first: see `experienceOf`. */
  experience: readonly Tried[]
  /** Edits from failures inside runs, waiting for a race. Newest first. */
  queued: readonly Edit[]

  /** Every task hash that `markUsed` was ever given. */
  usedTasks(): Promise<ReadonlySet<string>>
  /** The JSON value kept under this key, or undefined. */
  recall(key: string): Promise<unknown>
  /** Durably keeps a JSON value unless the key has one, and returns the one that it then has. */
  keep(key: string, value: unknown): Promise<unknown>
}
