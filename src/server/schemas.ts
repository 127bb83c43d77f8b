import * as z from 'zod'
import type { Failure } from '../core/errors.ts'
import type { RunStatus } from '../core/lifecycle.ts'
import type { RunResult } from '../runtime/result.ts'
import type { ListedRun } from '../runtime/views.ts'

/** The schemas that the OpenAPI document names. */
export const named = z.registry<{ id: string }>()

export const status = z.enum([
  'queued',
  'running',
  'waiting',
  'stopped',
  'blocked',
  'completed',
  'failed',
  'cancelled',
] satisfies RunStatus[])

export const count = z.coerce.number().int().min(1)
export const pageSize = (usual: number) => count.max(500).default(usual)
export const inRun = { id: z.string() }
export const by = z.string().min(1).max(200).optional().describe("Who decided. By default, the server's user")

const failure = z.object({
  code: z.string(),
  message: z.string(),
  hint: z.string().optional(),
}) satisfies z.ZodType<Failure>

export const refusal = z.object({ error: failure }).register(named, { id: 'Refusal' })

const usage = z.object({
  inputTokens: z.int(),
  outputTokens: z.int(),
  modelCalls: z.int(),
  toolCalls: z.int(),
  cachedTokens: z.int().optional(),
  cost: z.number().optional(),
})

const pendingItem = z.object({
  id: z.string(),
  kind: z.enum(['approval', 'question', 'outcome_unknown']),
  trace: z.string(),
  name: z.string().describe("The tool's name, or adopt"),
  input: z.any().describe('The exact arguments, or the content to adopt'),
  operationId: z.string(),
  reason: z.string().optional(),
  expiresAt: z.number().optional(),
})

export const runResult = z
  .object({
    id: z.string(),
    status,
    output: z.any().describe('Null unless the run has completed'),
    error: failure.optional(),
    pending: z.array(pendingItem),
    usage,
  })
  .register(named, { id: 'RunResult' }) satisfies z.ZodType<RunResult>

const record = z.looseObject({})

export const runView = runResult
  .extend({
    app: z.object({ id: z.string(), version: z.string(), configHash: z.string() }),
    models: z.array(z.string()),
    traces: z.array(record),
    candidates: z.array(record),
    artifacts: z.array(record),
  })
  .register(named, { id: 'RunView' })

export const listedRun = z
  .object({ id: z.string(), status, app: z.string(), task: z.string(), usage, updatedAt: z.number() })
  .register(named, { id: 'ListedRun' }) satisfies z.ZodType<ListedRun>

export const inboxItem = pendingItem
  .extend({ run: z.string(), app: z.string(), task: z.string() })
  .register(named, { id: 'InboxItem' })

const revision = z.looseObject({
  id: z.string(),
  model: z.string(),
  edits: z.array(record),
  stale: z.boolean(),
})

export const harnessStatus = z
  .object({
    app: z.string(),
    revision: z.string().nullable().describe('The active revision: the last of `stack`'),
    stack: z.array(revision),
    available: z.array(revision).describe('Certified, and not in force'),
    history: z.array(record),
  })
  .register(named, { id: 'HarnessStatus' })

/** A reply that is shaped for the inspector, and whose fields are no promise. */
export const view = record
