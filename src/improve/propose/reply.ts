import { z } from 'zod'
import { clip, parseJson, textOf } from '../../core/json.ts'
import { componentOf, contentHash, distinctEdits, type Edit, editSchema, MAX_CONTENT, PAIR } from '../edit.ts'
import type { ProposeRequest } from './prompt.ts'

export const FAULTS = ['llm-error', 'schema-invalid', 'hash-mismatch', 'component-invalid'] as const

/** For a `pair`, `edits` holds the invariant edit and then the domain edit. */
export type Reading =
  { ok: true; edits: Edit[] } | { ok: false; reason: (typeof FAULTS)[number]; lastError: string }

const statedEdit = z.object({
  component: z.string().optional(),
  operation: editSchema.shape.operation,
  // A model asked for JSON content tends to write it in place, not inside a string.
  content: z
    .union([z.string(), z.array(z.json()), z.record(z.string(), z.json())])
    .transform(textOf)
    .pipe(z.string().regex(/[^.…]/, 'Write the content out').max(MAX_CONTENT)),
  contentHash: z.string().optional(),
})

const ownReply = z.object({ edits: z.array(statedEdit).min(1) }).transform(({ edits }) => edits)

/** The reply format of the original harness2 plugin. */
const harness2Reply = z
  .object({ candidates: z.array(z.object({ candidateType: z.enum(PAIR), edit: statedEdit })).length(2) })
  .refine(({ candidates: [a, b] }) => a?.candidateType !== b?.candidateType, 'Give one edit of each type')
  .transform(({ candidates }) =>
    PAIR.flatMap((type) => candidates.filter((each) => each.candidateType === type).map((each) => each.edit)),
  )

export function readReply(text: string, want: ProposeRequest['want']): Reading {
  let reply: object
  try {
    reply = parseJson(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)) as object
  } catch {
    return invalid('schema-invalid', 'The reply holds no valid JSON object.')
  }
  const stated = ('candidates' in reply ? harness2Reply : ownReply).safeParse(reply)
  if (!stated.success) return invalid('schema-invalid', z.prettifyError(stated.error))

  const edits: Edit[] = []
  for (const { operation, content, component = componentOf(operation), contentHash: hash } of stated.data) {
    const edit = editSchema.safeParse({ component, operation, content })
    if (!edit.success) return invalid('component-invalid', `No component has the operation ${operation}.`)
    if (hash !== undefined && hash !== contentHash(edit.data)) {
      return invalid('hash-mismatch', 'The stated contentHash is wrong. Leave it out.')
    }
    edits.push(edit.data)
  }
  if (want !== 'pair') return { ok: true, edits: distinctEdits(edits).slice(0, want) }
  return edits.length === 2 ? { ok: true, edits } : invalid('schema-invalid', 'Give exactly 2 edits.')
}

export function invalid(reason: (typeof FAULTS)[number], error: string): Reading {
  return { ok: false, reason, lastError: clip(error, 299) }
}
