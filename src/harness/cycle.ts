import { setTimeout as sleep } from 'node:timers/promises'
import { clip, type Json, textOf } from '../core/json.ts'
import type { Entry } from '../core/records.ts'
import { runCycle } from '../improve/cycle/cycle.ts'
import { type CycleSettings, DEFAULT_SETTINGS } from '../improve/cycle/settings.ts'
import { createTrigger } from '../improve/cycle/trigger.ts'
import type { Session } from '../runner/session.ts'
import type { Host } from '../runtime/host.ts'
import type { StoredRun } from '../store/store.ts'
import { verdictOn } from './arms.ts'
import { cycleHost } from './cycle-host.ts'

const SHUTDOWN_GRACE = 10_000
const POLL_INTERVAL = 200

/**
 * Watches a run's entries for repeated failure, and then starts a cycle beside it. The listener does no I/O
 * and takes constant time, and nothing that the cycle does can hold up or fail the run.
 */
export function watchForFailures(host: Host, session: Session): (entry: Entry) => void {
  const { shutdownMs = SHUTDOWN_GRACE, ...given } = session.binding.app.improve ?? {}
  const stated = Object.entries(given).filter(([, value]) => value !== undefined)
  const settings: CycleSettings = { ...DEFAULT_SETTINGS, ...Object.fromEntries(stated) }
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
      else if (input && (outcome.ok || !outcome.outage)) {
        const message = outcome.ok ? clip(textOf(outcome.value), 4000) : outcome.message
        trigger.failed({ tool, operation: tried, input, code: 'tool_error', message, ...where })
      }
      inputs.delete(operation)
    }

    const incident = trigger.poll(session.state.usage.modelCalls, entry.at)
    if (!incident) return
    host.background.start(shutdownMs, async (shutdown) => {
      const over = new AbortController()
      const watching = abortOnceGone(host, session.journal.run, over)
      const signal = AbortSignal.any([shutdown, session.signal, over.signal])
      const last = await runCycle(cycleHost(host, session, context), settings, incident, signal)
      trigger.settle(last?.event === 'compose/applied')
      over.abort()
      await watching
    })
  }
}

/** A cycle outlives the session of a run that waits, and any process may then cancel or delete that run. */
async function abortOnceGone({ store }: Host, run: StoredRun, cycle: AbortController): Promise<void> {
  while (await sleep(POLL_INTERVAL, true, { signal: cycle.signal }).catch(() => false)) {
    const now = await store.find(run.id).catch(() => run)
    if (now?.key !== run.key || now.status === 'cancelled') cycle.abort()
  }
}
