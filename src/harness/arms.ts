import type { RecordedCall } from '../core/declaration.ts'
import { callKey } from '../core/doubts.ts'
import { fold } from '../core/fold.ts'
import { hashOf } from '../core/hash.ts'
import { type Entry, type RecordOf, type RunRecord, stamp } from '../core/records.ts'
import { undoneEntries } from '../core/rewind.ts'
import type { Arm, ArmResult } from '../improve/cycle/host.ts'
import type { Session } from '../runner/session.ts'
import { execute, type WatchOptions } from '../runtime/execute.ts'
import { copiesLog } from '../runtime/history.ts'
import { findRun, type Host } from '../runtime/host.ts'
import { Journal } from '../store/journal.ts'
import { add } from './logs.ts'

/** What a call tried, and whether that worked. A shell command is judged by its program and its exit code. */
export function verdictOn({ name, outcome }: RecordOf<'tool.finished'>): { operation: string; ok: boolean } {
  const command = outcome.ok && outcome.command
  return command
    ? { operation: `${name} ${command.program}`, ok: command.ok }
    : { operation: name, ok: outcome.ok }
}

/** Runs one arm of a probe: a rollout that begins where a failing run stood, under one more edit. */
export async function runArm(host: Host, parent: Session, arm: Arm): Promise<ArmResult> {
  const id = `probe-${hashOf(arm.id).slice(-24)}`
  const { seed, opening } = seedFor(host, parent, arm, await host.store.read(parent.journal.run.key))
  await add(host.store, copiesLog(parent.journal.run), id, parent.journal.run)
  const journal = (await Journal.create(
    host.store,
    { id, entries: [...seed, ...opening], notes: {} },
    host.now,
  )) as Journal
  const { usage } = journal.state
  const before = { ...usage }
  const calls: { operation: string; ok: boolean }[] = []
  const onEvent: WatchOptions['onEvent'] = (event) => {
    if (event.type === 'tool.finished') calls.push(verdictOn(event))
  }
  try {
    await execute(host, journal, parent, opening, { onEvent }, arm.signal)
  } finally {
    // It holds a copy of the run's conversation, which must not outlive the run's own deletion.
    await host.store.delete(await findRun(host, id))
  }

  const count = usage.inputTokens + usage.outputTokens - before.inputTokens - before.outputTokens
  const tokens = { count, measured: count > 0 }
  const { status, error } = journal.state.life
  if (error?.code === 'tool_unavailable') return { invalid: `tool-unavailable: ${error.message}`, tokens }
  if (status !== 'completed' && status !== 'failed') return { invalid: 'outage', tokens }
  return { calls, answered: status === 'completed', steps: usage.modelCalls - before.modelCalls, tokens }
}

function seedFor(host: Host, { state, runId }: Session, arm: Arm, entries: Entry[]) {
  const cut = cutFor(entries, arm.before)
  const rollout = { recorded: recordedCalls(entries, cut) }
  // Every snapshot in it says that it is a rollout, so nothing can ever continue it live.
  const seed = entries.slice(0, cut).map((entry) => {
    if (!('snapshot' in entry)) return entry
    const snapshot = { ...entry.snapshot, rollout }
    return { ...entry, snapshot, snapshotHash: hashOf(snapshot) }
  })
  const { spent } = fold(seed)
  const limits = { steps: spent.steps + arm.maxSteps, tokens: spent.tokens + arm.maxTokens }
  const records: RunRecord[] = [
    { type: 'run.copied', how: 'fork', from: runId },
    { type: 'harness.patched', edits: [...state.harness.patched, arm.edit] },
    { type: 'run.limited', limits },
    { type: 'run.claimed', owner: host.store.presence.self() },
  ]
  return { seed, opening: stamp(records, cut, host.now()) }
}

/** How many entries to keep: those before the reply that first failed, or else up to the turn's task and folder. */
function cutFor(entries: Entry[], position: number | undefined): number {
  if (position === undefined) {
    const undone = undoneEntries(entries)
    return (
      entries.findLastIndex(
        (entry) =>
          (entry.type === 'turn.started' || entry.type === 'workspace.opened') && !undone.has(entry.seq),
      ) + 1
    )
  }
  const failure = entries[position - 1]
  if (failure?.type !== 'tool.finished') return position - 1
  return entries.findIndex(
    (entry) => entry.type === 'model.replied' && entry.operations.includes(failure.operation),
  )
}

/** What the run's calls gave after the cut, in order. */
function recordedCalls(entries: Entry[], cut: number): RecordedCall[] {
  const recorded: RecordedCall[] = []
  fold(entries, (state, entry) => {
    const operation =
      entry.type === 'tool.finished' && entry.seq > cut && state.operations.get(entry.operation)
    if (!operation) return
    const { name, outcome, artifact, clipped } = entry
    recorded.push({ key: callKey(operation), receipt: { name, outcome, artifact, clipped } })
  })
  return recorded
}
