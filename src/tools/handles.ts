import { choices, PawlError } from '../core/errors.ts'
import type { ArtifactRef } from '../core/protocol.ts'
import { type RunState, type Trace, traceIn } from '../core/state.ts'

const MAX_CHOICES = 30

/** What a model's handle names, among those that it may use here. Trace t1 may say c1 for its own t1-c1. */
export function lookUp<T>(what: string, handle: string, among: ReadonlyMap<string, T>, trace?: Trace): T {
  const given = handle.trim().toLowerCase()
  const found = among.get(given) ?? (trace && among.get(`${trace.id}-${given}`))
  if (found !== undefined) return found
  const valid = choices([...among.keys()].slice(-MAX_CHOICES))
  throw new PawlError('unknown_handle', `"${handle}" is no ${what} that you can use here. ${valid}`)
}

/**
 * A trace sees the artifacts of its own subtree, and those that its parent named in its contract. Were it to
 * see all, a role could read the results of tools that it was not given.
 */
export function artifactsInView(state: RunState, trace: Trace): ReadonlyMap<string, ArtifactRef> {
  if (!trace.parent) return state.artifacts
  const named = new Set(JSON.stringify(trace.contract).match(/(?<=\\[nt]|\b)(t[\d.]+-)?a\d+\b/g))
  const inView = (handle: string) =>
    named.has(handle) || handle.startsWith(`${trace.id}-`) || handle.startsWith(`${trace.id}.`)
  return new Map([...artifactsInView(state, traceIn(state, trace.parent))].filter(([key]) => inView(key)))
}
