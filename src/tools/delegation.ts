import * as z from 'zod'
import { readCandidate } from '../candidates/bodies.ts'
import { limitFailure } from '../core/budget.ts'
import type { AgentRole } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { nextStep } from '../core/next-step.ts'
import { once } from '../core/once.ts'
import { childId } from '../core/protocol.ts'
import type { RunRecord } from '../core/records.ts'
import { type Call, candidateIn, roleOf, traceIn } from '../core/state.ts'
import { finishCall, receiptOf } from '../runner/results.ts'
import type { Session } from '../runner/session.ts'
import { lookUp } from './handles.ts'
import { protocolTool } from './protocol-tool.ts'

function tasksInput({ delegates }: AgentRole) {
  const role = z.enum(delegates)
  const task = z.object({
    role: delegates.length === 1 ? role.optional() : role,
    objective: z.string().min(1).describe('What to do. The helper sees nothing of your conversation'),
    acceptance: z.array(z.string()).optional(),
    constraints: z.array(z.string()).optional(),
    inputs: z.string().optional(),
  })
  return z.object({ tasks: z.array(task).min(1) })
}

/** Building a schema costs more than a whole step, and a large tree asks for the same one often. */
const inputs = new WeakMap<AgentRole, ReturnType<typeof tasksInput>>()

export const delegateTask = protocolTool({
  name: 'delegate_task',
  description:
    'Give tasks to helpers, who work at the same time. You get their results, and must review each.',
  kind: 'delegating',
  input(role) {
    const input = inputs.get(role) ?? tasksInput(role)
    inputs.set(role, input)
    return input
  },
  allowed: (role) => role.delegates.length > 0,
  run: ({ tasks }, { session, trace, call }) =>
    session.write((state): RunRecord[] => {
      const tooDeep = trace.depth >= state.limits.depth
      if (tooDeep || state.spent.children + tasks.length > state.limits.children) {
        session.wind({ type: 'run.failed', error: limitFailure(state, tooDeep ? 'depth' : 'children') })
        return []
      }
      const children = tasks.map(({ role, ...contract }, index) => ({
        trace: childId(trace.id, trace.children.length + index + 1),
        role: role ?? (roleOf(state, trace).delegates[0] as string),
        contract,
      }))
      return [{ type: 'task.delegated', operation: call.id, children }]
    }),
})

const reviewInput = once(() =>
  z.object({
    task: z.string().describe('Its handle, such as t1'),
    decision: z.enum(['accept', 'revise', 'reject']),
    notes: z.string().optional().describe('For revise: what the helper must change'),
  }),
)

export const reviewTask = protocolTool({
  name: 'review_task',
  description: "Decide on a helper's result: accept it, send it back to be revised, or reject it.",
  kind: 'delegating',
  input: reviewInput,
  allowed: (role) => role.delegates.length > 0,
  run({ task, ...review }, { session, trace, call }) {
    const { state } = session
    const child = lookUp(task, { what: 'task', all: state.traces, allows: (it) => it.parent === trace.id })
    if (child.review) {
      throw new PawlError(
        'review_not_due',
        `You have already decided to ${child.review.decision} ${child.id}.`,
      )
    }
    if (trace.calls.some((other) => other.children?.includes(child.id))) {
      throw new PawlError('review_not_due', `You have not yet seen the result of ${child.id}.`)
    }

    const decided: RunRecord = { type: 'review.decided', operation: call.id, child: child.id, review }
    // The call for a revision stays open, and its result is the child's next report.
    if (review.decision === 'revise') return session.append(decided)
    // Children are mostly reviewed in order, so the search from the end is short.
    const due = trace.children.findLast((id) => id !== child.id && !traceIn(state, id).review)
    const value = `${child.id} is ${review.decision}ed.${due ? '' : ' Now go on with your own task.'}`
    return session.append(decided, receiptOf(call, { ok: true, value }))
  },
})

/** Ends a call whose children are all at rest, with what each of them came to. */
export async function collectReports(session: Session, call: Call): Promise<unknown> {
  const { state } = session
  const children = call.children ?? []
  const sections: string[] = []
  for (const id of children) {
    const step = nextStep(state, traceIn(state, id))
    if (step.kind === 'fail')
      sections.push(`Task ${id} failed, and cannot be accepted. ${step.error.message}`)
    if (step.kind !== 'done') continue
    const { selected, summary, artifacts } = step.report
    const content = await readCandidate(session, candidateIn(state, selected).ref)
    const cited = artifacts.length ? `Artifacts: ${artifacts.map(({ handle }) => handle).join(', ')}` : ''
    const lines = [`Task ${id} is done.`, summary, cited, `Result (${selected}):`, content]
    sections.push(lines.filter(Boolean).join('\n'))
  }
  // First, since a long result is shown only in part.
  const next = `Now call review_task for each of: ${children.join(', ')}. If a result will do, accept it.`
  return finishCall(session, call, { ok: true, value: [next, ...sections].join('\n\n') })
}
