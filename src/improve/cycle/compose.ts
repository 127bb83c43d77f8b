import { failureOf } from '../../core/errors.ts'
import { type EditBody, editOf, refOf, verifyBody } from './bodies.ts'
import type { Receipt, Rejection } from './events.ts'
import { type Decision, type Evidence, gateV3, gateV4, rejectAll } from './gate.ts'
import type { Cycle } from './host.ts'
import { type LedgerRecord, record } from './ledger.ts'

interface Findings {
  evidence: Evidence
  bodies: readonly EditBody[]
  /** The admissibility code of the edit with this id. */
  screen(candidateId: string): string
  overBudget: boolean
}

/** Decides, records the decision, and puts what was admitted in effect. */
export async function compose(cycle: Cycle, findings: Findings): Promise<LedgerRecord> {
  const { host } = cycle
  const { evidence, bodies } = findings
  const { taskId, cycleId, baselineMetrics, trials } = evidence
  const reject = (reason: Rejection, rejectedCandidateIds: string[], receipt?: { gate: Receipt }) => {
    const payload = { taskId, cycleId, reason, rejectedCandidateIds, baselineMetrics, trials, ...receipt }
    return record(host, () => ({ event: 'compose/rejected', payload }))
  }

  const decision = decide(cycle, findings)
  const receipt = decision.gate && { gate: decision.gate }
  if ('reason' in decision) return reject(decision.reason, decision.rejected, receipt)

  const applied = decision.applied.flatMap((id) => bodies.filter((body) => body.candidateId === id))
  try {
    // The ledger must never say that an edit was applied whose text can't be read back.
    for (const body of applied) verifyBody(await host.getBody(body), body)
  } catch (error) {
    host.warn(failureOf(error))
    return reject(
      'compose-not-wired',
      bodies.map((body) => body.candidateId),
    )
  }
  return record(
    host,
    ({ previousSnapshotRef, ledgerEntryId }) => ({
      event: 'compose/applied',
      payload: {
        taskId,
        cycleId,
        appliedCandidateIds: decision.applied,
        appliedEdits: applied.map(refOf),
        appliedComponents: applied.map((body) => body.component),
        previousSnapshotRef: previousSnapshotRef ?? 'none',
        ledgerEntryId,
        applyMode: 'pre-step-patch',
        ...receipt,
      },
    }),
    () => host.patch(applied.map(editOf)),
  )
}

function decide({ settings }: Cycle, { evidence, screen, overBudget }: Findings): Decision {
  if (settings.observeOnly) return rejectAll(evidence, 'observe-only')
  if (overBudget) return rejectAll(evidence, 'cost-limit')
  if (settings.gatePolicy === 'v3') return gateV3(evidence, settings.metricWeights)
  return gateV4(evidence, { screen, maxAppliedEdits: settings.maxAppliedEdits })
}
