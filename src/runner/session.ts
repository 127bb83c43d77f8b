import { setMaxListeners } from 'node:events'
import type { Binding } from '../application/bind.ts'
import { type Abortable, type Attempt, attempt, unwrap } from '../core/attempt.ts'
import { failureOf, messageOf, PawlError } from '../core/errors.ts'
import type { Halt, RunRecord } from '../core/records.ts'
import type { RunState } from '../core/state.ts'
import type { LiveEvent } from '../events/run-event.ts'
import type { Model } from '../models/types.ts'
import type { Journal } from '../store/journal.ts'
import type { Observe } from '../tracing/observer.ts'
import type { Workspace } from '../workspace/workspace.ts'
import { clockOf, jumpRecorder } from './clock.ts'

/** The instants at which a crash test may kill the process. */
export const FAULT_POINTS = [
  'model:before',
  'model:after',
  'effect:before',
  'effect:after',
  'commit:before',
  'commit:after',
] as const

export type FaultPoint = (typeof FAULT_POINTS)[number]

export interface SessionParts {
  journal: Journal
  binding: Binding
  /** By the keys of the snapshot's `models`. */
  models: Map<string, Model>
  now(): number
  newId(): string
  redact(text: string): string
  /** Hears of work that we stopped waiting for, and which may still land. */
  linger(settled: Promise<unknown>): void
  observe: Observe
  /** Where the store is, if it is a file: a workspace must not copy it. */
  storeFile?: string
  emit?(event: LiveEvent): void
  onFaultPoint?(point: FaultPoint): void
}

export type Session = ReturnType<typeof openSession>

/** One owner's time with a run, from its claim until it lets go. It holds nothing that a crash would lose. */
export function openSession(parts: SessionParts) {
  const { journal, redact, linger, onFaultPoint } = parts
  const controller = new AbortController()
  const running = new Set<() => void>()
  const clock = clockOf(parts.now)
  const afterJump = jumpRecorder(clock)
  setMaxListeners(0, controller.signal)

  const session = {
    uptime: clock.uptime,
    runId: journal.run.id,
    /** The same object throughout: only a rewind replaces it, and that takes a run with no owner. */
    state: journal.state,
    signal: controller.signal as AbortSignal,
    /** Once set, every trace stops at its next step, and the run ends this way. */
    halt: undefined as Halt | undefined,
    workspace: undefined as Workspace | undefined,
    /** The steps that are spent, and the model calls under way. */
    steps: journal.state.spent.steps,
    /** In a rollout, the model calls under way that have had to be sent again. */
    retried: new Set<object>(),

    async write(decide: (state: RunState) => RunRecord[]): Promise<boolean> {
      onFaultPoint?.('commit:before')
      const entries = await journal.write((state) => afterJump(decide(state)))
      onFaultPoint?.('commit:after')
      return entries.length > 0
    },

    append: (...records: RunRecord[]): Promise<boolean> => session.write(() => records),

    /** Halts, and lets the calls in flight finish. */
    wind(halt: Halt): void {
      session.halt ??= halt
    },

    /** Halts, and aborts the calls in flight. */
    abort(halt: Halt): void {
      session.wind(halt)
      controller.abort(new PawlError('run_halted', 'The run was stopped.'))
      for (const abort of [...running]) abort()
    },

    /** An error is never the run's last word: it stops the run with its cause, to be resumed. */
    stopOn(error: unknown): void {
      const failure = failureOf(error)
      session.wind({ type: 'run.stopped', error: { ...failure, message: redact(failure.message) } })
    },

    async attempt<T>(work: (abortable: Abortable) => T | PromiseLike<T>, timeout: number, grace = 0) {
      controller.signal.throwIfAborted()
      const result: Attempt<T> = await attempt(work, { timeout, running, grace })
      if ('settled' in result) linger(result.settled)
      return result
    },

    /** Calls one of the app's services. */
    async use<T>(
      service: string,
      work: (abortable: Abortable) => T | PromiseLike<T>,
      timeout = 60_000,
    ): Promise<T> {
      const result = await session.attempt(work, timeout)
      if (result.kind !== 'threw') return unwrap(result, service, timeout)
      throw new PawlError('service_failed', `${service} failed: ${messageOf(result.error)}`, {
        cause: result.error,
      })
    },

    // Last, as Node 20 gives a shape of its own to each object that begins with a spread, and slows all that reads them.
    ...parts,
  }
  return session
}
