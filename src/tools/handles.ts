import { choices, PawlError } from '../core/errors.ts'

const MAX_CHOICES = 30

/** What a model's handle names, among those that it may use here. */
export function lookUp<T>(what: string, handle: string, among: ReadonlyMap<string, T>): T {
  const found = among.get(handle.trim().toLowerCase())
  if (found !== undefined) return found
  const valid = choices([...among.keys()].slice(-MAX_CHOICES))
  throw new PawlError('unknown_handle', `"${handle}" is no ${what} that you can use here. ${valid}`)
}
