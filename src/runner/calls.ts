import type { BoundTool } from '../application/actions.ts'
import { overlayOf } from '../application/overlay.ts'
import type { Parsed } from '../application/schema.ts'
import type { Awaitable } from '../application/services.ts'
import { choices, messageOf } from '../core/errors.ts'
import { DENIED_TOO_LATE, unknownOutcome } from '../core/pending.ts'
import type { Outcome, RunRecord } from '../core/records.ts'
import type { Call, Trace } from '../core/state.ts'
import { collectReports } from '../tools/delegation.ts'
import { findProtocolTool, useProtocolTool } from '../tools/protocol-tools.ts'
import { approvalRequest, inDoubt, isGated, perform } from './effects.ts'
import { rehearse } from './rehearsal.ts'
import { toolNamesFor } from './request.ts'
import { finishCall } from './results.ts'
import type { Session } from './session.ts'

/** A call whose tool is known and whose arguments are parsed. */
interface Prepared {
  call: Call
  /** `read` calls may run all at once. A `delegating` call may start before the last one's children end. */
  kind: 'read' | 'delegating' | 'ordered'
  approval?: RunRecord
  /** Absent while the call waits for a person, who may change its arguments. */
  run?(): Promise<unknown>
}

/** Performs the open calls of one reply, as far as they can go. */
export async function performCalls(session: Session, trace: Trace, calls: Call[]): Promise<unknown> {
  const prepared = await Promise.all(calls.map((call) => prepare(session, trace, call)))

  // All of a reply's approvals are asked for together, so that a person sees the whole plan.
  const approvals = prepared.flatMap(({ approval }) => approval ?? [])
  if (approvals.length) return session.append(...approvals)

  if (prepared.length === 1 || !prepared.every(({ kind }) => kind === 'read'))
    return inOrder(session, trace, prepared)
  return Promise.all(prepared.map((next) => start(session, trace, next)?.catch(session.stopOn)))
}

async function inOrder(session: Session, trace: Trace, prepared: Prepared[]): Promise<void> {
  let delegated = false
  for (const next of prepared) {
    const { call, kind, run } = next
    if (session.halt || !run || (delegated && kind !== 'delegating')) break
    await start(session, trace, next)
    if (call.outcome) continue
    if (!call.children) break
    delegated = true
  }
}

function start(session: Session, trace: Trace, { call, run }: Prepared) {
  return run && (call.children ? run() : session.observe({ kind: 'tool', trace, operation: call }, run))
}

function prepare(session: Session, trace: Trace, call: Call): Awaitable<Prepared> {
  const { state, binding } = session
  const allowed = overlayOf(state).roles.get(trace.role)?.tools.includes(call.name)
  const tool = allowed ? binding.tools.get(call.name) : undefined

  if (call.pending) return { call, kind: tool?.declaration.effect === 'read' ? 'read' : 'ordered' }
  if (call.decided?.ok) return ending(session, call, call.decided, tool)
  if (call.decided) return refusing(session, call, call.decided.message, DENIED_TOO_LATE)
  if (call.children) return { call, kind: 'ordered', run: () => collectReports(session, call) }

  if (tool) return prepareTool(session, call, tool)

  const question = state.snapshot.rollout && call.name === 'ask_human' && binding.questions.get(trace.role)
  if (question) return { call, kind: 'ordered', run: () => rehearse(session, call, question, call.input) }
  const protocolTool = findProtocolTool(state, trace, call.name)
  if (protocolTool) {
    return { call, kind: protocolTool.kind, run: () => useProtocolTool(session, trace, call, protocolTool) }
  }
  return refusing(session, call, `There is no tool "${call.name}". ${choices(toolNamesFor(state, trace))}`)
}

async function prepareTool(session: Session, call: Call, tool: BoundTool): Promise<Prepared> {
  const parsed = await parseInput(session, tool, call)
  if (!parsed.ok) return refusing(session, call, `The arguments are not valid. ${parsed.message}`)
  const gated =
    !session.state.snapshot.rollout && !call.approved && (await isGated(session, tool, parsed.value))
  return performing(session, call, tool, parsed.value, gated)
}

function performing(session: Session, call: Call, tool: BoundTool, input: unknown, gated: boolean): Prepared {
  const { state } = session
  const run = async () => {
    if (state.snapshot.rollout) return rehearse(session, call, tool, input)
    const outcome = await perform(session, call, tool, input, gated)
    return outcome && finishCall(session, call, outcome, tool.declaration.artifact)
  }
  const workspace = tool.inWorkspace && session.workspace
  if (workspace) return { call, kind: 'ordered', run: () => workspace.exclusive(run) }
  return {
    call,
    kind: tool.declaration.effect === 'read' ? 'read' : 'ordered',
    approval: gated && !inDoubt(state, call, tool) ? approvalRequest(session, call, tool) : undefined,
    run,
  }
}

function ending(session: Session, call: Call, outcome: Outcome, tool?: BoundTool): Prepared {
  return { call, kind: 'read', run: () => finishCall(session, call, outcome, tool?.declaration.artifact) }
}

/** Of a call that may have landed, and can't be tried again, only a person can say what came of it. */
function refusing(session: Session, call: Call, message: string, reason = message): Prepared {
  if (!call.intent) return ending(session, call, { ok: false, message })
  return { call, kind: 'ordered', run: () => session.append(unknownOutcome(call, reason)) }
}

/** The tool gets a copy, so that nothing it does to its input can reach the history. */
function parseInput(session: Session, tool: BoundTool, call: Call): Awaitable<Parsed> {
  const refusal = (error: unknown): Parsed => ({ ok: false, message: messageOf(error) })
  try {
    const parsed = tool.parse(JSON.parse(JSON.stringify(call.input)))
    if (!('then' in parsed)) return parsed
    // A schema that awaits something may hang, and must not hold up a stop.
    const settled = parsed.then(undefined, refusal)
    return session.use(`The schema of ${call.name}`, () => settled)
  } catch (error) {
    return refusal(error)
  }
}
