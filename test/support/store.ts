import { join } from 'node:path'
import { scratch } from './runtime.ts'

/** The location of an empty store that goes when the test ends. */
export async function newStore() {
  return join(scratch(), 'pawl.db')
}
