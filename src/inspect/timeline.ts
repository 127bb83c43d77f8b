import type { Tokens } from '../core/messages.ts'
import type { Entry } from '../core/records.ts'
import { barriers, undoneEntries } from '../core/rewind.ts'
import { findRun, type Host } from '../runtime/host.ts'
import { type Wording, wordingOf } from './steps.ts'
import { traceFinder } from './traces.ts'

export interface Step extends Wording, Pick<Entry, 'seq' | 'at' | 'type'> {
  trace?: string
  tokens?: Tokens
  undone?: true
  /** The effect that no rewind to an earlier step can cross. */
  barrier?: string
}

export interface Timeline {
  app: string
  task: string
  /** The `seq` of the run's last entry. */
  length: number
  /** Oldest first. */
  steps: Step[]
  /** Whether there are steps before these. */
  older: boolean
}

export interface TimelineQuery {
  /** Only steps with a smaller `seq`. By default, the newest. */
  before?: number
  trace?: string
  limit: number
}

/** A page of a run's steps. It folds nothing, so the newest page costs the same however long the run is. */
export async function timelineOf(host: Host, id: string, query: TimelineQuery): Promise<Timeline> {
  const { key, app, task } = await findRun(host, id)
  const length = await host.store.length(key)
  const before = Math.min(query.before ?? Infinity, length + 1)
  // What follows a step decides whether it is undone, so the read goes on to the journal's end.
  const start = query.trace ? 0 : Math.max(0, before - 1 - query.limit)
  const entries = await host.store.read(key, start, length - start)

  const traceOf = traceFinder(entries)
  const undone = undoneEntries(entries)
  const effects = new Map(barriers(entries).map(({ seq, name }) => [seq, name]))
  const wanted = entries.filter((it) => it.seq < before && (!query.trace || traceOf(it) === query.trace))
  const steps = wanted.slice(-query.limit).map((entry): Step => {
    const { seq, at, type } = entry
    return {
      seq,
      at,
      type,
      trace: traceOf(entry),
      ...wordingOf(entry),
      tokens: 'tokens' in entry ? entry.tokens : undefined,
      undone: undone.has(seq) || undefined,
      barrier: effects.get(seq),
    }
  })
  return { app, task, length, steps, older: start > 0 || wanted.length > steps.length }
}
