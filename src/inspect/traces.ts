import { ROOT } from '../core/protocol.ts'
import type { Entry } from '../core/records.ts'

/** Tells which trace an entry belongs to. One about an operation that began before `entries` has none. */
export function traceFinder(entries: readonly Entry[]): (entry: Entry) => string | undefined {
  const owners = new Map<string, string>()
  for (const entry of entries) {
    if (entry.type === 'model.replied') for (const id of entry.operations) owners.set(id, entry.trace)
    if (entry.type === 'adoption.requested') owners.set(entry.operation, entry.trace)
  }
  return (entry) => {
    if (entry.type === 'turn.started') return ROOT
    if ('trace' in entry) return entry.trace
    return 'operation' in entry ? owners.get(entry.operation) : undefined
  }
}
