import { failureOf } from '../../core/errors.ts'
import { type EditBody, editOf, refOf, verifyBody } from './bodies.ts'
import { type Decision, type Evidence, gateV3, gateV4, rejectAll } from './gate.ts'
import { type LedgerRecord, record } from './ledger.ts'
import type { Cycle } from './probe.ts'

interface Findings {
  evidence: Evidence
  bodies: readonly EditBody[]
  /** Admissibility codes by candidate id. */
  codes: ReadonlyMap<string, string>
  overBudget: boolean
}

/** Decides, records the decision, and puts what was admitted in effect. */
export async function compose(cycle: Cycle, findings: Findings): Promise<LedgerRecord> {
  const { host } = cycle
  const { taskId, cycleId, baselineMetrics, trials } = findings.evidence
  const decision = await verified(cycle, findings, decide(cycle, findings))
  const receipt = decision.gate && { gate: decision.gate }
  if ('reason' in decision) {
    const { reason, rejected: rejectedCandidateIds } = decision
    const payload = { taskId, cycleId, reason, rejectedCandidateIds, baselineMetrics, trials, ...receipt }
    return record(host, () => ({ event: 'compose/rejected', payload }))
  }
  const applied = bodiesOf(decision.applied, findings)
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

function decide({ settings }: Cycle, { evidence, codes, overBudget }: Findings): Decision {
  if (settings.observeOnly) return rejectAll(evidence, 'observe-only')
  if (overBudget) return rejectAll(evidence, 'cost-limit')
  if (settings.gatePolicy === 'v3') return gateV3(evidence, settings.metricWeights)
  const screen = (id: string) => codes.get(id) as string
  return gateV4(evidence, { screen, maxAppliedEdits: settings.maxAppliedEdits })
}

/** The ledger must never say that an edit was applied whose text can't be read back. */
async function verified({ host }: Cycle, findings: Findings, decision: Decision): Promise<Decision> {
  try {
    for (const ref of 'applied' in decision ? bodiesOf(decision.applied, findings).map(refOf) : []) {
      verifyBody(await host.getBody(ref), ref)
    }
    return decision
  } catch (error) {
    host.warn(failureOf(error))
    return rejectAll(findings.evidence, 'compose-not-wired')
  }
}

function bodiesOf(ids: string[], { bodies }: Findings): EditBody[] {
  return ids.flatMap((id) => bodies.filter((body) => body.candidateId === id))
}
