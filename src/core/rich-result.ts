import type { FileInput } from './files.ts'
import type { FileChange } from './tree.ts'

const RICH = Symbol.for('pawl.result')

/** What a tool may return beside its value. */
export interface Extras {
  files?: readonly FileInput[]
  /** What one of the workspace's tools did to the private copy. */
  changes?: FileChange[]
  /** Of a shell command. One that failed still has a result, and perhaps changes. */
  command?: { program: string; ok: boolean }
}

export const withExtras = (value: unknown, extras: Extras): unknown => ({ [RICH]: { value, ...extras } })

/** A tool's result with images or documents for the model to see. */
export const withFiles = (value: unknown, files: readonly FileInput[]) => withExtras(value, { files })

export function unpack(result: unknown): Extras & { value: unknown } {
  return (result as { [RICH]?: { value: unknown } } | undefined)?.[RICH] ?? { value: result }
}
