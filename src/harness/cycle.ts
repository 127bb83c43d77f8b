import { hashOf } from '../core/hash.ts'
import { clip, type Json, textOf } from '../core/json.ts'
import type { Entry } from '../core/records.ts'
import { contractText } from '../core/wording.ts'
import { type EditBody, editOf } from '../improve/cycle/bodies.ts'
import { runCycle } from '../improve/cycle/cycle.ts'
import type { Host as CycleHost } from '../improve/cycle/host.ts'
import type { LedgerRecord } from '../improve/cycle/ledger.ts'
import { type CycleSettings, DEFAULT_SETTINGS } from '../improve/cycle/settings.ts'
import { createTrigger } from '../improve/cycle/trigger.ts'
import type { Edit } from '../improve/edit.ts'
import { taskHash } from '../improve/task.ts'
import type { Model } from '../models/types.ts'
import type { Session } from '../runner/session.ts'
import type { Host } from '../runtime/host.ts'
import { cycleLog, queueLog, usedTasksLog } from './activity.ts'
import { runArm, verdictOn } from './arms.ts'
import { describe } from './describe.ts'
import { amend, keep, recall } from './logs.ts'
import { askProposer, experience } from './proposer.ts'

const SHUTDOWN_GRACE = 10_000

/**
 * Watches a run's entries for repeated failure, and then starts a cycle beside it. The listener does no I/O
 * and takes constant time, and nothing that the cycle does can hold up or fail the run.
 */
export function watchForFailures(host: Host, session: Session): (entry: Entry) => void {
  const { shutdownMs = SHUTDOWN_GRACE, ...given } = session.binding.app.improve ?? {}
  const settings: CycleSettings = { ...DEFAULT_SETTINGS, ...JSON.parse(JSON.stringify(given)) }
  const trigger = createTrigger(settings)
  /** The arguments of the open calls. One that a person has decided is no failure of the agent's. */
  const inputs = new Map<string, Json>()
  let context = 0

  return (entry) => {
    const where = { position: entry.seq, time: entry.at }
    if (entry.type === 'model.replied') {
      context = entry.tokens.input + entry.tokens.output
      const calls = entry.content.filter((part) => part.type === 'tool-call')
      for (const [index, call] of calls.entries())
        inputs.set(entry.operations[index] as string, call.input as Json)
    } else if (entry.type === 'pending.resolved' && entry.decision !== 'approved')
      inputs.delete(entry.operation)
    else if (entry.type === 'model.discarded') {
      trigger.failed({
        code: entry.reason,
        message: `The reply could not be used (${entry.reason}).`,
        ...where,
      })
    } else if (entry.type === 'tool.finished') {
      const { operation, name: tool, outcome } = entry
      const input = inputs.get(operation)
      const { ok, operation: tried } = verdictOn(entry)
      if (ok) trigger.toolSucceeded()
      else if (input) {
        const message = outcome.ok ? clip(textOf(outcome.value), 4000) : outcome.message
        trigger.failed({ tool, operation: tried, input, code: 'tool_error', message, ...where })
      }
      inputs.delete(operation)
    }

    const incident = trigger.poll(session.state.usage.modelCalls, entry.at)
    if (!incident) return
    host.background.start(shutdownMs, async (shutdown) => {
      const signal = AbortSignal.any([shutdown, session.signal])
      const last = await runCycle(cycleHost(host, session, context), settings, incident, signal)
      trigger.settle(last?.event === 'compose/applied')
    })
  }
}

function cycleHost(host: Host, session: Session, context: number): CycleHost {
  const { store } = host
  const { state, runId, emit } = session
  const { declaration } = state.snapshot
  const app = declaration.id
  const about = { run: runId, trace: 'root' }
  const bodyKey = ({ candidateId, operation }: Pick<EditBody, 'candidateId' | 'operation'>) =>
    `edit/${app}/${candidateId}/${hashOf(operation)}`
  const [turn] = state.turns.slice(-1)
  const task = turn ? contractText(turn.contract) : ''

  return {
    taskId: runId,
    task,
    harness: describe(declaration, [...state.harness.frozen, ...state.harness.patched] as Edit[]),
    context: { count: context || Math.ceil(task.length / 4), measured: context > 0 },
    tried: () => experience(store, app),
    ask: (prompt, signal) =>
      askProposer(session.models.get(`role:${declaration.root}`) as Model, prompt, signal),
    canProbe: () => true,
    runArm: (arm) => runArm(host, session, arm),
    putBody: async (body) => void (await keep(store, bodyKey(body), body)),
    getBody: (ref) => recall(store, bodyKey(ref)),
    async queue(body) {
      const edit = editOf(body)
      // The edit was written with this task in view, so no race may count the task as unseen.
      await amend(store, usedTasksLog(app), () => [taskHash({ input: task })])
      await amend<Edit>(store, queueLog(app), (queued) =>
        queued.some((other) => hashOf(other) === hashOf(edit)) ? undefined : edit,
      )
    },
    append: async (build) =>
      (await amend<LedgerRecord>(store, cycleLog(app), (ledger) =>
        build(ledger.at(-1)?.id ?? null),
      )) as LedgerRecord,
    async patch(edits) {
      // The fence refuses this once the run has been let go, and then there is nothing to patch.
      await session.journal.append({ type: 'harness.patched', edits: [...edits] }).catch(() => {})
    },
    emit: (record) => emit?.({ type: 'cycle.recorded', ...about, record }),
    warn: (failure) =>
      emit?.({ type: 'cycle.warned', ...about, ...failure, message: session.redact(failure.message) }),
    now: host.now,
    uuid: () => host.newId(),
  }
}
