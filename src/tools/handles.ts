import { choices, PawlError } from '../core/errors.ts'
import type { ArtifactRef } from '../core/protocol.ts'
import { type RunState, type Trace, traceIn } from '../core/state.ts'

const MAX_CHOICES = 30

/** Those things of a run that a trace may name. Asking after one costs the same however many there are. */
export interface Nameable<T> {
  what: string
  all: ReadonlyMap<string, T>
  allows(thing: T): boolean
}

/** What a model's handle names, among those that it may use here. Trace t1 may say c1 for its own t1-c1. */
export function lookUp<T>(handle: string, { what, all, allows }: Nameable<T>, trace?: Trace): T {
  const isAllowed = (key: string) => all.has(key) && allows(all.get(key) as T)
  const given = handle.trim().toLowerCase()
  const found = [given, ...(trace ? [`${trace.id}-${given}`] : [])].find(isAllowed)
  if (found) return all.get(found) as T
  const valid = choices([...all.keys()].filter(isAllowed).slice(-MAX_CHOICES))
  throw new PawlError('unknown_handle', `"${handle}" is no ${what} that you can use here. ${valid}`)
}

/**
 * A trace sees the artifacts of its own subtree, and those that its parent named in its contract. Were it to
 * see all, a role could read the results of tools that it was not given.
 */
export function artifactsInView(state: RunState, trace: Trace): Nameable<ArtifactRef> {
  if (!trace.parent) return { what: 'artifact', all: state.artifacts, allows: () => true }
  const parents = artifactsInView(state, traceIn(state, trace.parent))
  const named = new Set(JSON.stringify(trace.contract).match(/(?<=\\[nt]|\b)(t[\d.]+-)?a\d+\b/g))
  const inView = (handle: string) =>
    named.has(handle) || handle.startsWith(`${trace.id}-`) || handle.startsWith(`${trace.id}.`)
  return { ...parents, allows: (artifact) => inView(artifact.handle) && parents.allows(artifact) }
}
