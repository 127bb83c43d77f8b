import type { Operation, Trace } from '../core/state.ts'
import type { ModelRequest } from '../models/types.ts'

/** A piece of a run's work that takes time. What came of it is read from the state afterwards. */
export type Activity = { trace: Trace } & (
  | { kind: 'agent' | 'validation' }
  | { kind: 'chat'; model: string; request: ModelRequest }
  | { kind: 'tool' | 'adoption'; operation: Operation }
)

export type Observe = <T>(activity: Activity, work: () => Promise<T>) => Promise<T>

export const unobserved: Observe = (_, work) => work()

/** Every copy of the OpenTelemetry API keeps the registered SDK here, so we can look without loading one. */
export function tracingIsOn(): boolean {
  return !!(globalThis as Record<symbol, { trace?: unknown }>)[Symbol.for('opentelemetry.js.api.1')]?.trace
}
