import * as z from 'zod'
import { pathText } from '../application/schema.ts'
import type { Entry, RunRecord } from '../core/records.ts'

// What Pawl reads of an entry that comes from outside. The fold trusts what it is given, and a hash says only
// that a file is as its writer left it.

const text = z.string()
const count = z.int().nonnegative()
const failure = z.object({ code: text, message: text })
const texts = z.array(text)
const files = z.array(z.object({ mediaType: text, data: text })).optional()
const contract = z.object({
  objective: text,
  acceptance: texts.optional(),
  constraints: texts.optional(),
  files,
})
const artifact = z.object({ handle: text, hash: text })
const candidate = z.object({ id: text, handle: text, owner: text, artifact: z.object({ hash: text }) })
const file = z.object({ hash: text, size: count, mode: text })
const changes = z.array(z.object({ path: text, before: file.optional(), after: file.optional() })).optional()
const part = z.union([
  z.object({ type: z.enum(['text', 'reasoning']), text }),
  z.object({ type: z.literal('tool-call'), toolCallId: text, toolName: text, input: z.object({}) }),
  z.object({ type: z.enum(['file', 'reasoning-file', 'custom']) }),
])

const bound = { snapshot: z.object({}), snapshotHash: text }
const ofOperation = { operation: text }
const ofTrace = { trace: text }
const charged = {
  ...ofTrace,
  tokens: z.object({ input: z.number(), output: z.number(), cached: z.number().optional() }),
  cost: z.number().optional(),
}

const FIELDS: Record<RunRecord['type'], z.ZodRawShape> = {
  'run.created': { ...bound, nonce: text, protocol: count },
  'run.migrated': bound,
  'run.claimed': { owner: text },
  'run.queued': {},
  'run.waiting': {},
  'run.stopping': {},
  'run.cancelled': {},
  'run.completed': {},
  'run.stopped': { error: failure.optional() },
  'run.failed': { error: failure },
  'run.limited': { limits: z.record(text, z.number()) },
  'run.rewound': { to: count, turn: count },
  'run.copied': { how: text, from: text },
  'clock.jumped': { by: z.number() },
  'turn.started': { turn: count, contract },
  'workspace.opened': { files: z.array(z.tuple([text, file])), ignore: texts, mounts: texts },
  'harness.patched': { edits: z.array(z.object({ component: text, operation: text, content: text })) },

  'pending.opened': {
    ...ofOperation,
    kind: z.enum(['approval', 'question', 'outcome_unknown']),
    expiresAt: z.number().optional(),
  },
  'pending.resolved': {
    ...ofOperation,
    pending: text,
    decision: z.enum(['approved', 'denied', 'expired', 'answered', 'done', 'not_done']),
  },
  'effect.started': {
    ...ofOperation,
    effect: z.enum(['idempotent', 'write']),
    deadline: z.number(),
    owner: text,
  },
  'effect.withdrawn': ofOperation,
  'effect.found': ofOperation,
  'tool.finished': {
    ...ofOperation,
    name: text,
    outcome: z.discriminatedUnion('ok', [
      z.object({ ok: z.literal(true), value: z.unknown(), files, changes }),
      z.object({ ok: z.literal(false), message: text }),
    ]),
    artifact: artifact.optional(),
  },
  'task.delegated': { ...ofOperation, children: z.array(z.object({ ...ofTrace, role: text, contract })) },
  'review.decided': { ...ofOperation, child: text, review: z.object({ decision: text }) },

  'context.provided': { ...ofTrace, text },
  'context.compacted': { ...charged, kept: count, summary: text },
  'context.overflowed': { ...ofTrace, window: count },
  'model.replied': { ...charged, content: z.array(part), operations: texts.min(1) },
  'model.discarded': { ...charged, reason: text },
  'judge.replied': charged,
  'progress.revised': { ...ofTrace, progress: z.object({ revision: count, phase: text }) },
  'candidate.submitted': { ...ofTrace, ref: candidate, changes },
  'answer.refused': { ...ofTrace, reason: text },
  'report.submitted': {
    ...ofTrace,
    report: z.object({ artifacts: z.array(artifact), candidates: z.array(candidate), selected: text }),
  },
  'candidate.validated': {
    ...ofTrace,
    validation: z.object({
      candidate: text,
      passed: z.boolean(),
      results: z.array(z.object({ rule_id: text, verdict: text })),
    }),
  },
  'report.validated': { ...ofTrace, passed: z.boolean() },
  'repair.requested': { ...ofTrace, feedback: text },
  'adoption.requested': { ...ofTrace, ...ofOperation, candidate: text, content: text },
  'candidate.adopted': { ...ofTrace, candidate: text },
  'trace.failed': { ...ofTrace, error: failure },
}

/** The latest time that a Date can hold. */
const LATEST = 8.64e15

const shapes = Object.entries(FIELDS).map(([type, fields]) =>
  z.object({ type: z.literal(type), seq: count, at: z.number().min(0).max(LATEST), ...fields }),
)
const entryShape = z.discriminatedUnion(
  'type',
  shapes as [(typeof shapes)[number]],
  'It is no kind of entry.',
)

export function checkEntry(value: unknown): Entry {
  const [issue] = entryShape.safeParse(value).error?.issues ?? []
  if (issue) throw new Error(`${pathText(['entry', ...issue.path])}: ${issue.message}`)
  return value as Entry
}
