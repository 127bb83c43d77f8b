import type { Failure } from './errors.ts'
import type { Json } from './json.ts'
import type { Entry } from './records.ts'

export type RunStatus =
  'queued' | 'running' | 'waiting' | 'stopped' | 'blocked' | 'completed' | 'failed' | 'cancelled'

/** Where a run stands, and who may write its steps. */
export interface Lifecycle {
  readonly status: RunStatus
  /** `claim` is the entry that took the run. It is the fence: any later claim shuts this one out. */
  readonly owner?: { readonly id: string; readonly claim: number }
  readonly stopping?: true
  readonly output?: Json
  readonly error?: Failure
}

/** Returns the same object for an entry that leaves the lifecycle alone. */
export function advance(life: Lifecycle, entry: Entry): Lifecycle {
  const next = following(life, entry)
  // Cancellation is final. Its owner still records the receipts of effects in flight, and then lets go.
  const released = next !== life && life.status === 'cancelled' && entry.type !== 'run.cancelled'
  return released ? { status: 'cancelled' } : next
}

function following(life: Lifecycle, entry: Entry): Lifecycle {
  switch (entry.type) {
    case 'turn.started':
    case 'run.queued':
      return { status: 'queued' }
    case 'run.claimed':
      return { status: 'running', owner: { id: entry.owner, claim: entry.seq } }
    case 'run.stopping':
      return { ...life, stopping: true }
    case 'run.cancelled':
      return { status: 'cancelled', owner: life.owner }
    case 'run.completed':
      return { status: 'completed', output: entry.output }
    case 'run.failed':
      return { status: 'failed', error: entry.error }
    case 'run.stopped':
      return { status: 'stopped', error: entry.error }
    case 'run.waiting':
      return { status: 'waiting' }
    case 'run.rewound':
      return { status: 'stopped' }
    case 'run.migrated':
      return life.status === 'completed' ? { ...life } : { status: 'stopped' }
    case 'run.copied':
      // No worker may pick a copy up unasked.
      return life.status === 'running' || life.status === 'queued'
        ? { status: 'stopped' }
        : { ...life, owner: undefined }
    default:
      return life
  }
}

export function hasEnded({ status }: Lifecycle): boolean {
  return status === 'completed' || status === 'failed' || status === 'cancelled'
}
