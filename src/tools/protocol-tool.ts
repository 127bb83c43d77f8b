import type * as z from 'zod'
import type { AgentRole } from '../core/declaration.ts'
import type { PROTOCOL_TOOLS } from '../core/protocol.ts'
import type { Call, RunState, Trace } from '../core/state.ts'
import type { Session } from '../runner/session.ts'

export interface Use {
  session: Session
  trace: Trace
  call: Call
}

/**
 * One of Pawl's own tools. It acts on the journal alone, and appends what it did in one commit with its
 * receipt. To refuse, it throws one of the errors in `REFUSALS`.
 */
export interface ProtocolTool<Input = unknown> {
  name: (typeof PROTOCOL_TOOLS)[number]
  description: string
  kind: 'read' | 'delegating' | 'ordered'
  input(role: AgentRole): z.ZodType<Input>
  allowed(role: AgentRole, state: RunState): boolean
  run(input: Input, use: Use): Promise<unknown>
}

export const protocolTool = <Input>(tool: ProtocolTool<Input>) => tool as ProtocolTool
