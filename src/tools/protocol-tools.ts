import * as z from 'zod'
import { parseStandard } from '../application/schema.ts'
import { PawlError } from '../core/errors.ts'
import { type Call, type RunState, roleOf, type Trace } from '../core/state.ts'
import { adviceOf } from '../core/wording.ts'
import { receiptOf } from '../runner/results.ts'
import type { Session } from '../runner/session.ts'
import { mend } from './arguments.ts'
import { askHuman } from './ask-human.ts'
import { delegateTask, reviewTask } from './delegation.ts'
import { forkCandidate, submitCandidate, submitTaskReport } from './drafts.ts'
import { loadSkill } from './load-skill.ts'
import { updateTaskProgress } from './progress.ts'
import type { ProtocolTool } from './protocol-tool.ts'
import { readArtifactTool } from './read-artifact.ts'

const TOOLS = [
  updateTaskProgress,
  delegateTask,
  reviewTask,
  submitCandidate,
  forkCandidate,
  submitTaskReport,
  askHuman,
  readArtifactTool,
  loadSkill,
]

/** The errors that are the model's to mend. Any other stops the run. */
const REFUSALS = new Set([
  'invalid_arguments',
  'unknown_handle',
  'revision_conflict',
  'children_unreviewed',
  'report_not_validated',
  'review_not_due',
  'already_reported',
])

export function findProtocolTool(state: RunState, trace: Trace, name: string): ProtocolTool | undefined {
  return TOOLS.find((tool) => tool.name === name && tool.allowed(roleOf(state, trace), state))
}

/** The tools to offer a trace. At the depth limit it is not invited to delegate. */
export function protocolToolsFor(state: RunState, trace: Trace) {
  const role = roleOf(state, trace)
  const deepest = trace.depth >= state.limits.depth
  return TOOLS.filter((tool) => tool.allowed(role, state) && !(deepest && tool.kind === 'delegating')).map(
    (tool) => {
      const { $schema: _, ...input } = z.toJSONSchema(tool.input(role), { target: 'draft-07', io: 'input' })
      return { name: tool.name, description: tool.description, input }
    },
  )
}

export async function useProtocolTool(session: Session, trace: Trace, call: Call, tool: ProtocolTool) {
  try {
    if (trace.report) throw new PawlError('already_reported', 'Your report is in, so this call was not run.')
    const schema = tool.input(roleOf(session.state, trace))
    const parsed = await parseStandard(schema, mend(call.input, schema))
    if (!parsed.ok) {
      const hint = `Nothing was done. Call ${tool.name} again, with that put right.`
      throw new PawlError('invalid_arguments', `${parsed.message}.`, { hint })
    }
    await tool.run(parsed.value, { session, trace, call })
  } catch (error) {
    if (!PawlError.is(error) || !REFUSALS.has(error.code)) throw error
    await session.append(receiptOf(call, { ok: false, message: adviceOf(error) }))
  }
}
