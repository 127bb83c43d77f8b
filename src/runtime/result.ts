import { targetId } from '../core/doubts.ts'
import type { Failure } from '../core/errors.ts'
import type { Json } from '../core/json.ts'
import type { Lifecycle, RunStatus } from '../core/lifecycle.ts'
import { pendingIn } from '../core/pending.ts'
import type { Pending, RunState, Usage } from '../core/state.ts'

export interface PendingItem extends Pending {
  trace: string
  /** The tool's name, or `adopt`. */
  name: string
  /** The exact arguments, or the content to adopt. */
  input: Json
  operationId: string
}

export interface RunResult<Output = Json> {
  id: string
  status: RunStatus
  /** Null unless the run has completed. */
  output: Output | null
  error?: Failure
  pending: PendingItem[]
  usage: Usage
}

/** A result whose `output` is known to be there once its `status` has been checked. */
export type TypedResult<Output> = RunResult<Output> &
  ({ status: 'completed'; output: Output } | { status: Exclude<RunStatus, 'completed'> })

export function resultOf(
  id: string,
  state: RunState,
  { status, output, error }: Lifecycle = state.life,
): RunResult {
  const pending = pendingIn(state).map((operation) => {
    const { pending, trace, name, input } = operation
    return { ...pending, trace, name, input, operationId: targetId(state, operation) }
  })
  return { id, status, output: output ?? null, ...(error && { error }), pending, usage: { ...state.usage } }
}
