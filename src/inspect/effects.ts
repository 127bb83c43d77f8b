import type { EffectKind } from '../core/declaration.ts'
import { fold } from '../core/fold.ts'
import { clip, textOf } from '../core/json.ts'
import type { Entry } from '../core/records.ts'
import { barriers } from '../core/rewind.ts'
import type { Operation } from '../core/state.ts'
import { findRun, type Host } from '../runtime/host.ts'
import { decisionText } from './steps.ts'

/** An operation that acted on the world, or that waited for leave to. */
export interface Effect {
  operation: string
  /** The first step that tells of it. */
  seq: number
  trace: string
  name: string
  kind?: EffectKind
  input: string
  state: 'waiting' | 'started' | 'unknown' | 'done' | 'failed' | 'not performed'
  attempts: number
  decisions: string[]
  result?: string
  /** The earliest step that a rewind or a fork can reach because of it. */
  barrier?: number
}

const PREVIEW = 1000

/** Newest first. */
export async function effectsOf(host: Host, id: string, query: { before?: number; limit: number }) {
  const entries = await host.store.read((await findRun(host, id)).key)
  const effects = new Map<string, Effect>()
  fold(entries, (state, entry) => {
    const operation = 'operation' in entry && state.operations.get(entry.operation ?? '')
    if (!operation || (!effects.has(operation.id) && !opensEffect(entry))) return
    const effect = effects.get(operation.id) ?? begin(operation, entry.seq)
    effects.set(operation.id, { ...effect, ...changeOf(effect, entry, operation) })
  })

  const limits = new Map(barriers(entries).map(({ operation, seq }) => [operation, seq]))
  return [...effects.values()]
    .filter(({ seq }) => seq < (query.before ?? Infinity))
    .slice(-query.limit)
    .map((effect): Effect => ({ ...effect, barrier: limits.get(effect.operation) }))
    .reverse()
}

function opensEffect(entry: Entry): boolean {
  if (entry.type === 'pending.opened') return entry.kind !== 'question'
  return entry.type === 'effect.started' || entry.type === 'effect.found'
}

const preview = (value: Operation['input']) => clip(textOf(value), PREVIEW)

function begin({ id: operation, trace, name, input }: Operation, seq: number): Effect {
  return { operation, seq, trace, name, input: preview(input), state: 'waiting', attempts: 0, decisions: [] }
}

function changeOf(effect: Effect, entry: Entry, operation: Operation): Partial<Effect> {
  switch (entry.type) {
    case 'pending.opened':
      return { state: entry.kind === 'approval' ? 'waiting' : 'unknown' }
    case 'pending.resolved': {
      const decisions = [...effect.decisions, decisionText(entry, entry.by)]
      return { decisions, state: entry.decision === 'done' ? 'done' : 'not performed' }
    }
    case 'effect.started': {
      const input = preview(operation.input)
      return { state: 'started', kind: entry.effect, attempts: effect.attempts + 1, input }
    }
    case 'effect.withdrawn':
      return { state: 'not performed' }
    case 'effect.found':
      return { state: 'done', result: preview(entry.result) }
    case 'candidate.adopted':
      return { state: 'done', result: preview(entry.result ?? '') }
    case 'tool.finished':
      if (entry.outcome.ok) return { state: 'done', result: preview(entry.outcome.value) }
      return { state: effect.state === 'started' ? 'failed' : effect.state, result: entry.outcome.message }
    default:
      return {}
  }
}
