import { z } from 'zod'
import { PawlError } from '../../core/errors.ts'
import { type CandidateType, candidateId, contentHash, type Edit, editSchema, PAIR } from '../edit.ts'

const RENDERERS = new Map([
  ['set-persona-prefix', 'persona-prefix'],
  ['set-persona-suffix', 'persona-suffix'],
  ['set-tool-order', 'tool-order'],
  ['enable-row', 'row-enabled'],
  ['disable-row', 'row-enabled'],
  ['set-harness2-config', 'harness2-config'],
])

const bodySchema = z
  .strictObject({
    schema: z.literal('harness2-edit/v1'),
    contentHash: z.string(),
    candidateId: z.string(),
    candidateType: z.enum(PAIR),
    ...editSchema.shape,
    renderer: z.strictObject({ kind: z.string(), hints: z.strictObject({ rowId: z.string().optional() }) }),
    taskId: z.string(),
    cycleId: z.string(),
    createdAt: z.string(),
  })
  .refine((body) => body.contentHash === contentHash(body), 'The content does not match its hash')
  .refine((body) => body.candidateId === candidateId(body.candidateType, body), 'The id is not its own')

/** The ledger holds only an edit's hash. Its text is kept apart, in a body. */
export type EditBody = z.infer<typeof bodySchema>

/** How the ledger cites an edit. */
export type BodyRef = Pick<EditBody, 'candidateId' | 'contentHash' | 'component' | 'operation'>

export function createBody(
  candidateType: CandidateType,
  edit: Edit,
  origin: Pick<EditBody, 'taskId' | 'cycleId' | 'createdAt'>,
): EditBody {
  const kind = rendererOf(edit.operation) ?? 'unrenderable'
  return {
    schema: 'harness2-edit/v1',
    contentHash: contentHash(edit),
    candidateId: candidateId(candidateType, edit),
    candidateType,
    ...editOf(edit),
    renderer: { kind, hints: kind === 'row-enabled' ? { rowId: edit.content } : {} },
    ...origin,
  }
}

/** The format's name for the way an operation is written to a dsh profile, where it has one. */
export function rendererOf(operation: string): string | undefined {
  return RENDERERS.get(operation)
}

export function editOf({ component, operation, content }: Edit): Edit {
  return { component, operation, content }
}

export function refOf({ candidateId, contentHash, component, operation }: BodyRef): BodyRef {
  return { candidateId, contentHash, component, operation }
}

/** A stored value as a body, with its hash and id derived again. Undefined if they don't hold. */
export function parseBody(value: unknown): EditBody | undefined {
  return bodySchema.safeParse(value).data
}

export function isBodyOf(body: EditBody, ref: BodyRef): boolean {
  return Object.entries(refOf(ref)).every(([key, value]) => body[key as keyof BodyRef] === value)
}

/** The body that a reference cites, or an error that says why the stored value is not it. */
export function verifyBody(value: unknown, ref: BodyRef): EditBody {
  const body = parseBody(value)
  if (body?.contentHash !== ref.contentHash) {
    const state = value === undefined ? 'missing' : 'damaged'
    throw new PawlError('edit-body-missing', `The body of ${ref.candidateId} is ${state}.`)
  }
  if (!isBodyOf(body, ref)) {
    throw new PawlError(
      'body-metadata-mismatch',
      `The text of ${ref.candidateId} is stored as another edit, ${body.candidateId} (${body.operation}).`,
    )
  }
  return body
}
