import { z } from 'zod'
import { PawlError } from '../core/errors.ts'
import { editSchema } from './edit.ts'
import type { Forecast } from './race/forecast.ts'
import { type Contender, designSchema } from './race/preregistration.ts'
import type { RaceProgress } from './race/run.ts'

const MAX_EDITS = 64

export const optionsSchema = z.strictObject({
  ...designSchema.shape,
  /** Race these instead of proposing. Every unused task is then held out. */
  edits: z.array(editSchema).min(1).max(MAX_EDITS).optional(),
  /** How many edits to propose in a round. */
  proposals: z.int().min(1).max(MAX_EDITS).default(4),
  /** Each round gets an equal share of alpha, and must beat the winners before it. */
  rounds: z.int().min(1).max(100).default(1),
  /** The most visible tasks to run in a round, in search of failures. */
  sample: z.int().min(1).default(40),
  /** The most rollouts for the whole command. The default is four times what it should need. */
  budget: z.int().min(0).optional(),
  /** Race on spent tasks too. The bound on a false accept is then lost, and the report says so. */
  reuseTasks: z.boolean().default(false),
  concurrency: z.int().min(1).max(256).default(4),
})

export type Options = z.output<typeof optionsSchema>
export type ImproveOptions = z.input<typeof optionsSchema> & { onProgress?(progress: Progress): void }

export function checked<T>(schema: z.ZodType<T>, options: unknown): T {
  const result = schema.safeParse(options)
  if (result.success) return result.data
  throw new PawlError('invalid_option', `An option is not valid:\n${z.prettifyError(result.error)}`)
}

/** The race of one round. */
export function designOf({ edits, proposals, alpha, rounds, gain }: Options) {
  return { edits: edits?.length ?? proposals, alpha: alpha / rounds, gain }
}

export type Phase =
  | ({ phase: 'forecast'; visible: number; budget: number } & Forecast)
  | { phase: 'visible'; done: number; total: number; failures: number }
  | { phase: 'propose' }
  | ({ phase: 'race'; contenders: readonly Contender[] } & RaceProgress)

export type Progress = Phase & { round: number }
