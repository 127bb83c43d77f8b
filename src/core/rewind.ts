import { PawlError } from './errors.ts'
import type { Entry } from './records.ts'

/** The entries that rewinds have undone. Going back to an undone entry puts it in force again. */
export function undoneEntries(entries: readonly Entry[]): Set<number> {
  const undone = new Set<number>()
  let target = Number.POSITIVE_INFINITY
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index] as Entry
    if (entry.seq > target) undone.add(entry.seq)
    else if (entry.type === 'run.rewound') target = entry.to
  }
  return undone
}

/**
 * The journal up to `seq`, for a rewind or a fork. The cut moves forward to the end of its commit, and
 * is refused if an effect lies beyond it.
 */
export function cutAt(entries: readonly Entry[], seq: number): Entry[] {
  if (!Number.isInteger(seq) || seq < 1 || seq > entries.length) {
    throw new PawlError('invalid_position', `There is no event ${seq}. The run has 1 to ${entries.length}.`)
  }
  let end = seq
  while (entries[end - 1]?.joined) end++

  const barrier = barriers(entries).findLast((effect) => effect.seq > end)
  if (barrier) {
    const { name, operation } = barrier
    throw new PawlError(
      'rewind_barrier',
      `Going back to event ${seq} would cross the effect "${name}" (operation ${operation}).`,
      { hint: `An effect can't be taken back. The earliest event to go back to is ${barrier.seq}.` },
    )
  }
  return entries.slice(0, end)
}

export interface Barrier {
  operation: string
  name: string
  /** The last entry that tells of it. */
  seq: number
}

/** Every effect that happened or may have, oldest first. */
export function barriers(entries: readonly Entry[]): Barrier[] {
  const effects = new Map<string, Barrier>()
  for (const entry of entries) {
    const operation = 'operation' in entry && entry.operation
    if (!operation) continue
    const decision = entry.type === 'pending.resolved' && entry.decision
    const happened = entry.type === 'effect.started' || entry.type === 'effect.found' || decision === 'done'
    const receipt = entry.type === 'tool.finished' || entry.type === 'candidate.adopted'
    if (decision === 'not_done' || entry.type === 'effect.withdrawn') effects.delete(operation)
    else if (happened || (receipt && effects.has(operation))) {
      const name = 'name' in entry ? entry.name : 'adopt'
      effects.set(operation, { operation, name, seq: entry.seq })
    }
  }
  return [...effects.values()].sort((a, b) => a.seq - b.seq)
}
