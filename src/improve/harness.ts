import type { Edit, Operation } from './edit.ts'

/** What a host says of its harness as it stands, with `edits` already in effect. */
export interface Harness {
  /** The operations that this host can render. Any other is inadmissible. */
  operations: readonly Operation[]
  /** The instructions of the agent that takes the task. */
  persona: string
  /** Whether a persona must open with "You are", "The agent", "This agent" or "Act as". */
  personaOpening: boolean
  tools: readonly { name: string; description: string }[]
  /** The plugins or tool sets that can be switched on and off. */
  rows: readonly { id: string; enabled: boolean }[]
  roles: readonly { name: string; instructions: string }[]
  memories: readonly string[]
  /** The stack of earlier edits, oldest first. It counts against the growth cap. */
  edits: readonly Edit[]
}
