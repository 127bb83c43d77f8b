import * as z from 'zod'
import { parseJson } from '../core/json.ts'

/**
 * Mends the slips that models make in a protocol tool's arguments, where only one reading is possible:
 * null for a field left out, a number or a list written as a string, one item in place of a list, a choice
 * in capitals, and a bare string in place of an object that needs only one.
 */
export function mend(value: unknown, schema: z.core.$ZodType): unknown {
  if (schema instanceof z.ZodOptional) return value === null ? undefined : mend(value, schema.unwrap())
  if (value === undefined || value === null) return value
  if (schema instanceof z.ZodArray) return [decoded(value)].flat().map((item) => mend(item, schema.element))
  if (schema instanceof z.ZodObject) return mendObject(value, schema.shape)
  if (typeof value !== 'string') return value
  if (schema instanceof z.ZodNumber || schema instanceof z.ZodBoolean) return decoded(value, /./)
  if (!(schema instanceof z.ZodEnum) || schema.options.includes(value)) return value
  return schema.options.find((option) => String(option).toLowerCase() === value.trim().toLowerCase()) ?? value
}

function mendObject(value: unknown, shape: z.ZodRawShape): unknown {
  const fields = Object.entries(shape)
  const [needed, ...others] = fields.filter(([, field]) => !(field instanceof z.ZodOptional))
  if (typeof value !== 'object' || Array.isArray(value)) {
    return typeof value === 'string' && needed && !others.length ? { [needed[0]]: value } : value
  }
  const given = value as Record<string, unknown>
  // `{ objective }` for `{ tasks: [{ objective }] }`.
  const unwrapped = fields.length === 1 && needed?.[1] instanceof z.ZodArray && !(needed[0] in given)
  return Object.fromEntries(fields.map(([key, field]) => [key, mend(unwrapped ? given : given[key], field)]))
}

function decoded(value: unknown, opening = /^\s*\[\s*["{\]]/): unknown {
  try {
    return typeof value === 'string' && opening.test(value) ? parseJson(value) : value
  } catch {
    return value
  }
}
