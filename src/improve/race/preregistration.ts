import { z } from 'zod'
import { hashOf } from '../../core/hash.ts'
import { type Edit, editSchema } from '../edit.ts'
import { shuffled } from '../random.ts'
import type { Rule } from './rule.ts'

const distinct = (values: readonly string[]) => new Set(values).size === values.length

/** What a user may set. Each has a default that is safe. */
export const designSchema = z.object({
  alpha: z.number().gt(0).max(0.5).default(0.05),
  /** The gain in mean score that is worth finding. */
  gain: z.number().min(0.01).max(1).default(0.2),
  /** The share by which a winner may outspend the incumbent in tokens. */
  tokenGuard: z.number().min(0).default(0.25),
  seed: z.int().default(0),
})

/** Tokens a rollout that any winner may add, so that a short prompt can be edited at all. */
const TOKEN_SLACK = 256

/** What the scores are scores of. A certificate holds for nothing else. */
const settingSchema = z.strictObject({
  /** The hash of the app or profile, without its harness revisions. */
  config: z.string(),
  model: z.string(),
  /** Never with credentials in it: reports are shared. */
  endpoint: z.string().optional(),
  grader: z.string(),
  providerClass: z.enum(['real', 'fake-calibration']),
})
export type Setting = z.infer<typeof settingSchema>

export const preregistrationSchema = z.strictObject({
  /** The K revisions on trial. A combination of edits is one contender. */
  contenders: z
    .array(
      z.strictObject({ revisionId: z.string().regex(/^rev-[\w-]+$/), edits: z.array(editSchema).min(1) }),
    )
    .min(1)
    .refine((contenders) => distinct(contenders.map(({ revisionId }) => revisionId)), 'Repeated revision'),
  /** The revision to beat, or null for the harness as its developer wrote it. */
  incumbent: z.string().nullable(),
  setting: settingSchema,
  /** Where a dsh revision comes from. */
  origin: z
    .strictObject({ profile: z.string(), cycleId: z.string().nullable(), planToken: z.string() })
    .optional(),
  tasksHash: z.string(),
  /** The task of each row, by hash. */
  order: z.array(z.string()).refine(distinct, 'Repeated task'),
  /** Some of those tasks were spent before, so the bound on a false accept is lost. */
  reusedTasks: z.boolean(),
  ...designSchema.shape,
  tokenSlack: z.number().min(0),
  /** The most rollouts that may be started. */
  budget: z.int().min(0),
})

/** Everything that decides a race, written down before its first rollout. */
export type Preregistration = z.infer<typeof preregistrationSchema>
export type Contender = Preregistration['contenders'][number]

type Draft = Omit<z.input<typeof preregistrationSchema>, 'order' | 'tokenSlack'> & {
  heldOut: readonly string[]
}

export function preregister({ heldOut, ...draft }: Draft): Preregistration {
  // A row costs two rollouts or more, so the budget can reach no further than this.
  const order = shuffled(heldOut, (hash) => `${draft.seed ?? 0}:${hash}`).slice(
    0,
    Math.floor(draft.budget / 2) + 1,
  )
  return preregistrationSchema.parse({ ...draft, order, tokenSlack: TOKEN_SLACK })
}

export function ruleOf({ contenders, alpha, gain, tokenGuard, tokenSlack }: Preregistration): Rule {
  const arms = contenders.map(({ revisionId }) => revisionId)
  return { arms, alpha, gain, tokenGuard: { share: tokenGuard, slack: tokenSlack } }
}

/** None for the incumbent. */
export function editsOf({ contenders }: Preregistration, arm: string): Edit[] {
  return contenders.find(({ revisionId }) => revisionId === arm)?.edits ?? []
}

export function batchIdOf(preregistration: Preregistration): string {
  return shortId('batch', preregistration, 24)
}

/** The same edits on the same parent have the same id in every store. */
export function revisionIdOf(parent: string | null, edits: readonly Edit[]): string {
  return shortId('rev', { parent, edits }, 12)
}

function shortId(kind: string, value: unknown, digits: number): string {
  return `${kind}-${hashOf(value).slice(-digits)}`
}
