import pLimit, { type LimitFunction } from 'p-limit'
import type { Price } from '../application/definition.ts'
import { limitFailure, spentLimit } from '../core/budget.ts'
import { withoutFiles } from '../core/files.ts'
import type { Tokens } from '../core/messages.ts'
import type { Charge, RunRecord } from '../core/records.ts'
import { roleOf, type Trace } from '../core/state.ts'
import type { Model, ModelRequest, Reply, Watch } from '../models/types.ts'
import type { Session } from './session.ts'

/** Model calls that one run's children may have in flight. It bounds how far a tree can overshoot its budget. */
const CONCURRENT_CALLS = 16
const gates = new WeakMap<Session, LimitFunction>()

export interface ModelCall {
  trace: Trace
  /** A key of the snapshot's `models`. */
  model: string
  request: ModelRequest
  watch?: Watch
  /** What to append for the reply. One of these records must carry the charge. */
  record(reply: Reply, charge: Charge): RunRecord[]
}

/** Every model call of a run passes here, and so is charged to one budget. Gives no reply if the run is halting. */
export function callModel(session: Session, call: ModelCall): Promise<Reply | undefined> {
  if (session.state.traces.size === 1) return spend(session, call)
  const gate = gates.get(session) ?? pLimit(CONCURRENT_CALLS)
  gates.set(session, gate)
  return gate(spend, session, call)
}

async function spend(session: Session, call: ModelCall) {
  const spent = spentLimit(session.state, session.steps)
  if (spent) session.wind({ type: 'run.failed', error: limitFailure(session.state, spent) })
  if (session.halt) return undefined

  session.steps += 1
  try {
    const reply = await send(session, call)
    await record(session, call, reply)
    return reply
  } catch (error) {
    session.steps -= 1
    throw error
  } finally {
    session.retried.delete(call)
  }
}

function send(session: Session, call: ModelCall): Promise<Reply> {
  const { trace, model: key, request: whole } = call
  const textOnly = key.startsWith('role:') && roleOf(session.state, trace).context?.files === false
  const request = textOnly ? { ...whole, prompt: whole.prompt.map(withoutFiles) } : whole
  session.onFaultPoint?.('model:before')
  return session.observe({ kind: 'chat', trace, model: key, request }, () =>
    modelOf(session, call).ask(request, session.signal, watchOf(session, call)),
  )
}

function record(session: Session, call: ModelCall, reply: Reply): Promise<unknown> {
  session.onFaultPoint?.('model:after')
  const cost = costOf(reply.tokens, session.binding.app.prices?.[modelOf(session, call).name])
  return session.append(...call.record(reply, { tokens: reply.tokens, cost }))
}

const modelOf = (session: Session, call: ModelCall) => session.models.get(call.model) as Model

function watchOf({ state, retried }: Session, call: ModelCall): Watch | undefined {
  if (!state.snapshot.rollout) return call.watch
  return (progress) => {
    if (progress.type === 'model.retrying') retried.add(call)
    call.watch?.(progress)
  }
}

function costOf(
  { input, output, cached = 0, stored = 0 }: Tokens,
  price: Price | undefined,
): number | undefined {
  if (!price) return undefined
  // Anthropic charges a quarter more for what it writes to its cache.
  const uncached = input - cached + stored / 4
  return (uncached * price.input + cached * (price.cachedInput ?? price.input) + output * price.output) / 1e6
}
