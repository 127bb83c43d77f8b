import { checkTypes } from './events.ts'
import { type Decision, gateV3, gateV4 } from './gate.ts'
import type { LedgerEntry } from './ledger.ts'
import { type CycleSettings, DEFAULT_SETTINGS } from './settings.ts'

/** What a gate decides on each archived probe, with `observeOnly` off and the other settings at default. */
export function replayLedger(
  entries: readonly LedgerEntry[],
  policy: CycleSettings['gatePolicy'],
): ({ cycleId: string } & Decision)[] {
  for (const entry of entries)
    if (entry.event === 'probe/completed' || 'gate' in entry.payload) checkTypes(entry)
  // Admissibility depends on the harness of the day, so only a receipt can vouch for it.
  const codes = new Map<string, string>()
  for (const { payload } of entries) {
    for (const finding of ('gate' in payload && payload.gate?.candidates) || []) {
      codes.set(`${payload.cycleId}/${finding.candidateId}`, finding.admissibilityCode)
    }
  }
  return entries.flatMap(({ event, payload }) => {
    if (event !== 'probe/completed') return []
    const { cycleId } = payload
    const screen = (id: string) => codes.get(`${cycleId}/${id}`) ?? 'legacy-no-body'
    const { metricWeights, maxAppliedEdits } = DEFAULT_SETTINGS
    return {
      cycleId,
      ...(policy === 'v3'
        ? gateV3(payload, metricWeights)
        : gateV4(payload, { screen, maxAppliedEdits, archived: true })),
    }
  })
}
