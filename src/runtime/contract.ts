import * as z from 'zod'
import { pathText } from '../application/schema.ts'
import { limitsShape, mistakesIn } from '../application/shape.ts'
import type { RunLimits } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { checkNesting, checkSize } from '../core/json.ts'
import type { TaskContract } from '../core/protocol.ts'

/** What a run is asked to do: an objective alone, or a whole contract. */
export type Task = string | TaskContract

export const contractShape = z.strictObject({
  objective: z.string().regex(/\S/, 'It is empty.'),
  acceptance: z.array(z.string()).optional(),
  constraints: z.array(z.string()).optional(),
  inputs: z.json().optional(),
})

function parse<T>(what: string, shape: z.ZodType<T>, value: unknown): T {
  const result = shape.safeParse(value)
  if (result.success) return result.data
  const lines = mistakesIn(result.error).map(
    ({ path, message }) => `${pathText([what, ...path])}: ${message}`,
  )
  throw new PawlError('invalid_argument', lines.join('\n'))
}

export function contractOf(task: Task, redact: (text: string) => string): TaskContract {
  checkNesting(task)
  const contract = parse('task', contractShape, typeof task === 'string' ? { objective: task } : task)
  // zod's copy would drop a key named __proto__.
  if (contract.inputs) Object.assign(contract, { inputs: (task as TaskContract).inputs })
  checkSize('task', Buffer.byteLength(typeof task === 'string' ? task : JSON.stringify(contract)))
  return JSON.parse(redact(JSON.stringify(contract)))
}

export function limitsOf(limits: Partial<RunLimits> = {}): Partial<RunLimits> | undefined {
  const given = Object.entries(parse('limits', limitsShape, limits)).filter(
    ([, value]) => value !== undefined,
  )
  return given.length ? Object.fromEntries(given) : undefined
}
