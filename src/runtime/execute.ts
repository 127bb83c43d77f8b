import type { Entry } from '../core/records.ts'
import { RunEventPump } from '../events/pump.ts'
import { eventOf, type LiveEvent, type RunEvent } from '../events/run-event.ts'
import { discreet } from '../models/hidden-reply.ts'
import { own } from '../runner/own.ts'
import { openSession, type Session } from '../runner/session.ts'
import type { Journal } from '../store/journal.ts'
import { tracingIsOn, unobserved } from '../tracing/observer.ts'
import type { Host } from './host.ts'
import { type Equipment, missingPrice } from './models.ts'
import { redactorFor } from './redaction.ts'

export interface WatchOptions {
  /** Hears each event once it is stored, and live ones such as token deltas. If it throws, the run stops. */
  onEvent?(event: RunEvent | LiveEvent): void
  /** Aborting it stops the run, which can then be resumed. */
  signal?: AbortSignal
  /** Aborting it lets the calls in flight finish, and then leaves the run `queued` for another owner. */
  handBack?: AbortSignal
}

/** Runs a claimed journal until it halts. `opening` holds the entries of the claim, which nobody has yet heard. */
export async function execute(
  host: Host,
  journal: Journal,
  { binding, models }: Pick<Equipment, 'binding' | 'models'>,
  opening: Entry[],
  { onEvent, signal, handBack }: WatchOptions,
  stopped: AbortSignal,
): Promise<void> {
  const { now, newId, onFaultPoint, claims } = host
  const redactors = [redactorFor(host, binding), ...[...models.values()].flatMap((it) => it.redact ?? [])]
  const redact = (text: string) => redactors.reduce((hidden, next) => next(hidden), text)
  const emit =
    onEvent &&
    ((event: RunEvent | LiveEvent) => {
      try {
        onEvent(event)
      } catch (error) {
        session.stopOn(error)
      }
    })
  const session = openSession({
    journal,
    binding,
    models: new Map([...models].map(([key, model]) => [key, discreet(model, redact)])),
    now,
    newId,
    redact,
    emit,
    onFaultPoint,
    linger: claims.linger,
    observe: unobserved,
    storeFile: host.storeFile,
  })
  const stop = () => session.abort({ type: 'run.stopped' })
  const { raised, snapshot } = journal.state
  const unpriced = raised.cost !== undefined && missingPrice(binding, snapshot.models)
  if (unpriced) session.stopOn(unpriced)

  const observers = await host.observers(session)
  const projector = !snapshot.rollout && binding.app.services?.projector
  const pump = projector ? new RunEventPump(journal, projector) : undefined
  journal.flushAll = !!pump
  journal.onEntry = (entry) => {
    // Another claim means that we were taken for dead. The fence refuses our writes; our calls must end too.
    const overtaken = entry.type === 'run.claimed' && !opening.includes(entry)
    if (entry.type === 'run.stopping' || entry.type === 'run.cancelled' || overtaken) stop()
    // The state shares the entry's objects, so a listener gets a copy.
    emit?.(structuredClone(eventOf(journal.run.id, journal.state.nonce, entry)))
    pump?.wake()
    for (const observe of observers) observe(entry)
  }
  for (const entry of opening) journal.onEntry(entry)

  const unlisten = [
    whenAborted(signal, stop),
    whenAborted(stopped, stop),
    whenAborted(handBack, () => session.wind({ type: 'run.queued' })),
  ]
  try {
    await (tracingIsOn() ? ownTraced(host, session) : own(session))
  } finally {
    for (const off of unlisten) off()
    journal.onEntry = undefined
  }
  await pump?.drain(redact)
}

async function ownTraced({ env }: Host, session: Session): Promise<void> {
  const { traced } = await import('../tracing/spans.ts')
  return traced(session.journal, env, (observe) => own(Object.assign(session, { observe })))
}

function whenAborted(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener()
  signal?.addEventListener('abort', listener)
  return () => signal?.removeEventListener('abort', listener)
}
