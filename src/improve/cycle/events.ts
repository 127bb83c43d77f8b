import { z } from 'zod'
import { PawlError } from '../../core/errors.ts'
import { hashOf } from '../../core/hash.ts'
import { COMPONENTS, editSchema, PAIR } from '../edit.ts'
import { FAULTS } from '../propose/reply.ts'

const name = z.string().min(1)
const amount = z.number().nonnegative()
const component = z.enum(COMPONENTS)
const operation = editSchema.shape.operation
const candidateId = z.string().regex(/^cand-[0-9a-f]{16}$/)
const contentHash = z.string().regex(/^sha256:[0-9a-f]{64}$/)

const metrics = z.strictObject({
  completion: z.boolean(),
  toolFailures: amount,
  stepCount: amount,
  tokenCost: amount,
  tokenCostSource: z.enum(['measured', 'estimated']),
  durationMs: amount,
})
export type Metrics = z.infer<typeof metrics>

const trialMetadata = z.object({ component, operation, editContentHash: contentHash })
const trialHead = {
  candidateId,
  candidateType: z.enum(PAIR),
  ...trialMetadata.shape,
  applicability: z.enum(['applied', 'unavailable']).optional(),
}
const trial = z.discriminatedUnion('valid', [
  z.strictObject({ ...trialHead, valid: z.literal(true), metrics }),
  z.strictObject({ ...trialHead, valid: z.literal(false), error: name.max(200) }),
])
export type Trial = z.infer<typeof trial>

const deltas = z.strictObject({ completion: z.number(), toolFailures: z.number(), stepCount: z.number() })
export type Deltas = z.infer<typeof deltas>

const rejection = z.enum(['observe-only', 'cost-limit', 'low-evidence', 'regression', 'compose-not-wired'])
export type Rejection = z.infer<typeof rejection>

const gate = z.strictObject({
  version: z.literal('gate/v4'),
  policy: z.literal('v4'),
  controlCount: z.int().min(0).max(8),
  stable: z.boolean(),
  rankWeights: deltas,
  tokenGuardRatio: z.number(),
  candidates: z.array(
    z.strictObject({
      candidateId,
      controlCount: z.int().min(0).max(4),
      admissibilityCode: name,
      delta: deltas,
      deadbanded: deltas,
      rank: z.number(),
      probed: z.boolean(),
      stable: z.boolean(),
      admissible: z.boolean(),
      applicable: z.boolean(),
      tokenGuard: z.boolean(),
      regressed: z.boolean(),
      admitted: z.boolean(),
    }),
  ),
  appliedCandidateIds: z.array(candidateId),
  rejectedCandidateIds: z.array(candidateId),
  reason: rejection.optional(),
})
export type Receipt = z.infer<typeof gate>

const cycle = { taskId: name, cycleId: name }
const evidence = { ...cycle, baselineMetrics: metrics, trials: z.array(trial).min(1).max(2) }

const tried = (trials: Trial[], id: string) => trials.some((each) => each.candidateId === id)
const sameSet = (a: string[], b: string[]) => hashOf(a.toSorted()) === hashOf(b.toSorted())

/** Other programs read these payloads and reject unknown keys, so nothing may be added to them. */
const PAYLOADS = {
  'propose/failed': z.strictObject({
    ...cycle,
    reason: z.enum(FAULTS),
    attempts: z.literal(2),
    lastError: z.string().max(300).optional(),
    baselineMetrics: metrics.optional(),
    recordedAt: z.iso.datetime(),
  }),
  'probe/completed': z
    .strictObject({
      ...evidence,
      evidenceSummary: name.max(500),
      controlMetrics: z.array(metrics).min(1).max(8).optional(),
      controlAssignments: z
        .array(z.strictObject({ candidateId, metrics: z.array(metrics).min(1).max(2) }))
        .min(1)
        .max(2)
        .optional(),
    })
    .refine(
      ({ trials, controlAssignments = [] }) =>
        controlAssignments.every((each) => tried(trials, each.candidateId)),
      'Controls must belong to a trial',
    ),
  'compose/applied': z
    .strictObject({
      ...cycle,
      appliedCandidateIds: z.array(candidateId).min(1),
      appliedEdits: z.array(z.strictObject({ candidateId, contentHash, component, operation })),
      appliedComponents: z.array(component),
      previousSnapshotRef: name,
      ledgerEntryId: name,
      applyMode: z.enum(['pre-step-patch', 'next-task-ledger', 'noop-todo']),
      gate: gate.optional(),
    })
    .refine(({ appliedCandidateIds, appliedEdits, appliedComponents }) => {
      const ids = appliedEdits.map((edit) => edit.candidateId)
      const components = [...new Set(appliedEdits.map((edit) => edit.component))]
      return sameSet(ids, appliedCandidateIds) && sameSet(components, appliedComponents)
    }, 'The applied ids, edits and components must agree'),
  'compose/rejected': z
    .strictObject({
      ...evidence,
      reason: rejection,
      rejectedCandidateIds: z.array(candidateId).min(1),
      gate: gate.optional(),
    })
    .refine(
      ({ trials, rejectedCandidateIds }) => rejectedCandidateIds.every((id) => tried(trials, id)),
      'Only a trial can be rejected',
    ),
}

type EventName = keyof typeof PAYLOADS
export type Payload<E extends EventName> = z.infer<(typeof PAYLOADS)[E]>
export type CycleEvent = { [E in EventName]: { event: E; payload: Payload<E> } }[EventName]

export function isEventName(text: string): text is EventName {
  return Object.hasOwn(PAYLOADS, text)
}

/** For a record that is read back. Another program may have written it, so only its types are held against it. */
export function checkTypes<E extends CycleEvent & { id: string }>(record: E): E {
  const { issues = [] } = PAYLOADS[record.event].safeParse(record.payload).error ?? {}
  const wrong = issues.filter(({ code }) => code === 'invalid_type' || code === 'invalid_union')
  if (wrong.length === 0) return record
  const message = `The ledger's record ${record.id} is damaged:\n${z.prettifyError({ issues: wrong })}`
  throw new PawlError('ledger-invalid', message)
}

export function checkEvent(event: CycleEvent): void {
  const { payload } = event
  if ('trials' in payload && !z.array(trialMetadata).safeParse(payload.trials).success) {
    throw new PawlError(
      'trial-metadata-incomplete',
      'A trial lacks its component, operation or content hash.',
    )
  }
  const { error } = PAYLOADS[event.event].safeParse(payload)
  if (error) throw new PawlError('payload-schema-invalid', `${event.event}: ${z.prettifyError(error)}`)
  if (!receiptAgrees(event)) {
    throw new PawlError('gate-receipt-mismatch', `The gate's receipt contradicts the ${event.event} event.`)
  }
}

function receiptAgrees({ event, payload }: CycleEvent): boolean {
  if (!('gate' in payload) || !payload.gate) return true
  const { candidates, appliedCandidateIds: applied, rejectedCandidateIds: rejected, reason } = payload.gate
  const judged = candidates.map((each) => each.candidateId)
  if (!sameSet([...applied, ...rejected], judged)) return false
  return event === 'compose/applied'
    ? reason === undefined && sameSet(applied, payload.appliedCandidateIds)
    : event === 'compose/rejected' &&
        reason === payload.reason &&
        applied.length === 0 &&
        sameSet(rejected, payload.rejectedCandidateIds)
}
