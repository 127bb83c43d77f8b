import type { BoundTool } from '../application/actions.ts'
import { callKey } from '../core/doubts.ts'
import type { Call } from '../core/state.ts'
import { isGated, perform } from './effects.ts'
import { finishCall } from './results.ts'
import type { Session } from './session.ts'

/**
 * A call in a rollout, which performs no effect and waits for nobody: it is replayed from the recording, or
 * simulated, or run if it only reads. Failing all three, the rollout can't be scored and ends.
 */
export async function rehearse(
  session: Session,
  call: Call,
  tool: BoundTool,
  input: unknown,
): Promise<unknown> {
  const { snapshot, replayed } = session.state
  const key = callKey(call)
  // A rollout has a copy of its own, of which another run's results would say nothing true.
  const recording = (!tool.inWorkspace && snapshot.rollout?.recorded) || []
  const index = recording.findIndex((recorded, at) => recorded.key === key && !replayed.has(at))
  const recorded = recording[index]
  if (recorded) {
    return session.append({ ...recorded.receipt, type: 'tool.finished', operation: call.id, replayed: index })
  }

  const harmless = tool.declaration.effect === 'read' && !(await isGated(session, tool, input))
  const run = tool.simulate ?? tool.run
  if (!tool.simulate && !harmless) {
    const error = { code: 'tool_unavailable', message: call.name }
    return session.wind({ type: 'run.failed', error })
  }
  const action = { ...tool, run, declaration: { ...tool.declaration, effect: 'read' as const } }
  const outcome = await perform(session, call, action, input, false)
  return outcome && finishCall(session, call, outcome, tool.declaration.artifact)
}
