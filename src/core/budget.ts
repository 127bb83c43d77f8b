import type { RunLimits } from './declaration.ts'
import type { Failure } from './errors.ts'
import type { Charge, Entry, RunRecord } from './records.ts'
import type { RunState, Spent } from './state.ts'

/** Records that anyone may write. The time that passed before one of them is not time spent running. */
const FROM_OUTSIDE = new Set<RunRecord['type']>([
  'turn.started',
  'pending.resolved',
  'run.queued',
  'run.stopping',
  'run.stopped',
  'run.cancelled',
  'run.limited',
  'run.migrated',
  'run.rewound',
  'run.copied',
  'harness.patched',
])

export function nothingSpent(): Spent {
  return { steps: 0, tokens: 0, cost: 0, time: 0, children: 0, repairs: 0 }
}

/** Adds what an entry used to the run's totals and to its turn's budget. */
export function account(state: RunState, entry: Entry): void {
  if (entry.type === 'clock.jumped') state.activeAt += entry.by
  if (!FROM_OUTSIDE.has(entry.type)) {
    if (entry.type !== 'run.claimed') state.spent.time += Math.max(0, entry.at - state.activeAt)
    state.activeAt = entry.at
  }
  switch (entry.type) {
    case 'model.replied':
    case 'model.discarded':
    case 'judge.replied':
    case 'context.compacted':
      charge(state, entry)
      break
    case 'tool.finished':
      state.usage.toolCalls += 1
      break
    case 'task.delegated':
      state.spent.children += entry.children.length
      break
    case 'repair.requested':
      state.spent.repairs += 1
      break
    case 'turn.started':
      state.spent = nothingSpent()
      state.spentByTurn[entry.turn] = state.spent
      break
    case 'run.rewound':
      state.spent = state.spentByTurn[entry.turn] ?? state.spent
      break
    case 'run.limited':
      state.raised = { ...state.raised, ...entry.limits }
      state.limits = { ...state.limits, ...entry.limits }
  }
}

function charge({ usage, spent }: RunState, { tokens, cost }: Charge): void {
  usage.modelCalls += 1
  usage.inputTokens += tokens.input
  usage.outputTokens += tokens.output
  if (tokens.cached) usage.cachedTokens = (usage.cachedTokens ?? 0) + tokens.cached
  if (cost !== undefined) usage.cost = (usage.cost ?? 0) + cost
  spent.steps += 1
  spent.tokens += tokens.input + tokens.output
  spent.cost += cost ?? 0
}

/** The limit that forbids one more model call, given the steps that are spent or under way. */
export function spentLimit({ spent, limits }: RunState, steps: number): keyof RunLimits | undefined {
  if (steps >= limits.steps) return 'steps'
  if (spent.tokens >= limits.tokens) return 'tokens'
  if (spent.cost >= limits.cost) return 'cost'
  if (spent.time >= limits.time) return 'time'
  return undefined
}

export function limitFailure(state: RunState, name: keyof RunLimits): Failure {
  return {
    code: 'limit_exceeded',
    message: `The run reached its ${name} limit of ${state.limits[name]}.`,
    hint: `Resume it with --limit ${name}=N to go on.`,
  }
}
