import { account, nothingSpent } from './budget.ts'
import { PawlError } from './errors.ts'
import { applyToOperation, inheritOperations } from './fold-operation.ts'
import { applyToTrace, startTurn } from './fold-trace.ts'
import { advance } from './lifecycle.ts'
import { voidWhatChanged } from './migration.ts'
import type { Entry } from './records.ts'
import { undoneEntries } from './rewind.ts'
import { noUsage, type RunState } from './state.ts'

/** The state of a run, from its whole journal. `visit` sees each entry in force, before it is applied. */
export function fold(entries: readonly Entry[], visit?: (state: RunState, entry: Entry) => void): RunState {
  const state = initialState(entries[0])
  const undone = undoneEntries(entries)
  for (const entry of entries) {
    if (!undone.has(entry.seq)) visit?.(state, entry)
    apply(state, entry, undone.has(entry.seq))
  }
  return state
}

/** Moves a state forward by one entry, in place. An undone entry still counts for what it spent. */
export function apply(state: RunState, entry: Entry, undone = false): void {
  if (entry.seq !== state.seq + 1) {
    throw new PawlError('journal_corrupt', `The journal jumps from entry ${state.seq} to ${entry.seq}.`)
  }
  state.seq = entry.seq
  account(state, entry)

  if (entry.type === 'run.migrated') {
    voidWhatChanged(state, entry.snapshot)
    state.snapshot = entry.snapshot
    // An admitted edit was probed under the old app, and could mask the new one.
    state.harness = { frozen: entry.snapshot.harness.edits, patched: [] }
    state.snapshotHash = entry.snapshotHash
    state.limits = { ...entry.snapshot.limits, ...state.raised }
  } else if (entry.type === 'run.copied') {
    inheritOperations(state)
    // An admitted edit is not certified, so it ends with its run. An import is that same run.
    if (entry.how === 'fork') state.harness = { ...state.harness, patched: [] }
  } else if (!undone) applyToWork(state, entry)

  state.life = advance(state.life, entry)
}

function applyToWork(state: RunState, entry: Entry): void {
  if (entry.type === 'turn.started') startTurn(state, entry)
  else if (entry.type === 'workspace.opened') {
    const { files, ignore, mounts } = entry
    state.workspace = { base: new Map(files), tree: new Map(files), ignore, mounts }
  } else if (entry.type === 'harness.patched') {
    state.harness = { ...state.harness, patched: [...state.harness.patched, ...entry.edits] }
  } else if ('trace' in entry) applyToTrace(state, entry)
  else if ('operation' in entry) applyToOperation(state, entry)
}

function initialState(first: Entry | undefined): RunState {
  if (first?.type !== 'run.created') {
    throw new PawlError('journal_corrupt', 'The journal does not begin with run.created.')
  }
  return {
    seq: 0,
    nonce: first.nonce,
    protocol: first.protocol,
    snapshot: first.snapshot,
    snapshotHash: first.snapshotHash,
    life: { status: 'queued' },
    limits: first.snapshot.limits,
    raised: {},
    usage: noUsage(),
    spent: nothingSpent(),
    spentByTurn: [],
    activeAt: first.at,
    turns: [],
    traces: new Map(),
    operations: new Map(),
    doubts: new Map(),
    candidates: new Map(),
    shared: new Set(),
    artifacts: new Map(),
    clipped: false,
    harness: { frozen: first.snapshot.harness.edits, patched: [] },
    replayed: new Set(),
  }
}
