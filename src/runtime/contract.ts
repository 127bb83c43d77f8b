import * as z from 'zod'
import { pathText } from '../application/schema.ts'
import { limitsShape, mistakesIn, WORDING } from '../application/shape.ts'
import type { RunLimits } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { attachmentOf, type FileInput, textIn, whyNotShown } from '../core/files.ts'
import { checkNesting, checkSize } from '../core/json.ts'
import { once } from '../core/once.ts'
import type { TaskContract } from '../core/protocol.ts'

/** What a run is asked to do: an objective alone, or a whole contract. */
export type Task = string | (Omit<TaskContract, 'files'> & { files?: readonly FileInput[] })

const fileShape = () =>
  z
    .strictObject({
      mediaType: z.string(),
      data: z.base64('Expected bytes, or base64.'),
      name: z.string().optional(),
    })
    .superRefine((file, { addIssue }) => {
      const refusal = textIn(file) === undefined && whyNotShown(file)
      if (refusal) addIssue(refusal)
    })

export const contractShape = once(() =>
  z.strictObject({
    objective: z.string().regex(/\S/, 'It is empty.'),
    acceptance: z.array(z.string()).optional(),
    constraints: z.array(z.string()).optional(),
    inputs: z.json().optional(),
    files: z.array(fileShape()).optional(),
  }),
)

export function parse<T>(what: string, shape: z.ZodType<T>, value: unknown): T {
  const result = shape.safeParse(value, WORDING)
  if (result.success) return result.data
  const lines = mistakesIn(result.error).map(
    ({ path, message }) => `${pathText([what, ...path])}: ${message}`,
  )
  throw new PawlError('invalid_argument', lines.join('\n'))
}

export function contractOf(task: Task, redact: (text: string) => string): TaskContract {
  if (typeof task === 'string' && /\S/.test(task)) {
    checkSize('task', Buffer.byteLength(task))
    return { objective: redact(task) }
  }
  const given = typeof task === 'string' ? { objective: task } : { ...task }
  if (Array.isArray(given.files)) {
    given.files = given.files.map((file) => (file?.data instanceof Uint8Array ? attachmentOf(file) : file))
  }
  checkNesting(given)
  const { files, ...contract } = parse('task', contractShape(), given)
  checkSize('task', Buffer.byteLength(JSON.stringify(given)))
  const hidden = files?.map((file) => {
    const text = textIn(file)
    return text === undefined ? file : attachmentOf({ ...file, data: Buffer.from(redact(text)) })
  })
  // The inputs as given: zod's copy would drop a key named __proto__.
  return JSON.parse(redact(JSON.stringify({ ...contract, inputs: given.inputs, files: hidden })))
}

export function limitsOf(limits?: Partial<RunLimits>): Partial<RunLimits> | undefined {
  if (limits === undefined) return undefined
  const given = Object.entries(parse('limits', limitsShape, limits)).filter(
    ([, value]) => value !== undefined,
  )
  return given.length ? Object.fromEntries(given) : undefined
}
