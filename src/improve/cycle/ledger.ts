import { z } from 'zod'
import { messageOf, PawlError } from '../../core/errors.ts'
import { type CycleEvent, checkEvent, isEventName } from './events.ts'
import type { CycleHost } from './host.ts'

const V3 = 'harness2-ledger/v3'
const V2 = 'harness2-ledger/v2'

interface Envelope {
  version: typeof V3
  id: string
  previousSnapshotRef: string | null
  ledgerEntryId: string
  recordedAt: string
}

export type LedgerRecord = Envelope & CycleEvent

/** A record as it is read. One from a v2 line has been brought to v3's shape, in memory only. */
export type LedgerEntry = { id: string; mappedFromV2: boolean } & CycleEvent

/** Validates, appends, and only then emits. `committed` runs in between, so listeners see its work. */
export async function record(
  host: CycleHost,
  describe: (envelope: Envelope) => CycleEvent,
  committed?: () => void | Promise<void>,
): Promise<LedgerRecord> {
  const id = `led-${host.uuid().slice(-8)}`
  const recordedAt = new Date(host.now()).toISOString()
  const build = (previousSnapshotRef: string | null): LedgerRecord => {
    const head = { version: V3, id, previousSnapshotRef, ledgerEntryId: id } as const
    return { ...head, ...describe({ ...head, recordedAt }), recordedAt }
  }
  // Validity does not depend on the predecessor, so a bad event never reaches the host's lock.
  checkEvent(build(null))
  const appended = await host.append(build).catch(failAs('ledger-append-failed'))
  await committed?.()
  try {
    host.emit(appended)
  } catch (error) {
    host.warn({ code: 'listener-failed', message: messageOf(error) })
  }
  return appended
}

export function failAs(code: string): (cause: unknown) => never {
  return (cause) => {
    throw new PawlError(code, messageOf(cause), { cause })
  }
}

const stored = { id: z.string(), payload: z.looseObject({}) }
const line = z.union([
  z.object({ version: z.literal(V3), event: z.string().refine(isEventName), ...stored }),
  z.object({ schema: z.literal(V2), type: z.string().refine(isEventName), ...stored }),
])

/** Undefined for a line that is no record, such as one torn by a crash. */
export function parseEntry(text: string): LedgerEntry | undefined {
  try {
    const entry = line.parse(JSON.parse(text))
    const { id, payload } = entry
    if ('version' in entry) return { id, mappedFromV2: false, event: entry.event, payload } as LedgerEntry
    return { id, mappedFromV2: true, ...fromV2({ event: entry.type, payload } as CycleEvent) }
  } catch {
    return undefined
  }
}

function fromV2(entry: CycleEvent): CycleEvent {
  const { event, payload } = entry
  if (event === 'compose/applied') payload.appliedEdits ??= []
  if (event === 'compose/rejected') payload.rejectedCandidateIds ??= []
  if ('baselineMetrics' in payload && payload.baselineMetrics) {
    payload.baselineMetrics.tokenCostSource ??= 'estimated'
  }
  for (const trial of 'trials' in payload ? payload.trials : []) {
    if ('metrics' in trial) trial.metrics.tokenCostSource ??= 'estimated'
  }
  return entry
}
