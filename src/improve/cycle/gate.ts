import type { Deltas, Metrics, Payload, Receipt, Rejection, Trial } from './events.ts'
import type { CycleSettings } from './settings.ts'

export type Evidence = Payload<'probe/completed'>

export type Decision = ({ applied: string[] } | { reason: Rejection; rejected: string[] }) & {
  gate?: Receipt
}

type Finding = Receipt['candidates'][number]

const RANK_WEIGHTS: Deltas = { completion: 1, toolFailures: 0.5, stepCount: 0.1 }
const NO_CHANGE: Deltas = { completion: 0, toolFailures: 0, stepCount: 0 }
const METRICS = ['completion', 'toolFailures', 'stepCount'] as const
const TOKEN_GUARD = 1.25

export function rejectAll({ trials }: Evidence, reason: Rejection): Decision {
  return { reason, rejected: trials.map((trial) => trial.candidateId) }
}

interface GateOptions {
  /** The admissibility code of the edit with this id. */
  screen(candidateId: string): string
  maxAppliedEdits: number
  /** Archives were judged with borrowed controls, and with a veto for any unstable edit. */
  archived?: boolean
}

/** A screen against regressions. It asks for no gain, so what it admits is not certified. */
export function gateV4(evidence: Evidence, { screen, maxAppliedEdits, archived }: GateOptions): Decision {
  const { trials, controlMetrics = [], controlAssignments = [] } = evidence
  const candidates = trials.map((trial) => {
    const own = controlAssignments.find((each) => each.candidateId === trial.candidateId)?.metrics
    return judge(trial, own ?? (archived ? controlMetrics : []), screen(trial.candidateId))
  })
  const probed = candidates.filter((each) => each.probed)
  const stable = probed.some((each) => each.stable) && (!archived || probed.every((each) => each.stable))
  const ranked = candidates
    .filter((each) => stable && each.admitted)
    .sort((a, b) => b.rank - a.rank || (a.candidateId < b.candidateId ? -1 : 1))
    .map((each) => each.candidateId)
  const applied = onePerComponent(ranked, trials).slice(0, maxAppliedEdits)
  const rejected = trials.map((trial) => trial.candidateId).filter((id) => !applied.includes(id))
  const gate: Receipt = {
    version: 'gate/v4',
    policy: 'v4',
    controlCount: controlMetrics.length,
    stable,
    rankWeights: RANK_WEIGHTS,
    tokenGuardRatio: TOKEN_GUARD,
    candidates,
    appliedCandidateIds: applied,
    rejectedCandidateIds: rejected,
  }
  if (applied.length) return { applied, gate }
  const harmful = stable && candidates.some((each) => !each.admissible || each.regressed)
  const reason = harmful ? 'regression' : 'low-evidence'
  return { reason, rejected, gate: { ...gate, reason } }
}

function judge(trial: Trial, controls: Metrics[], admissibilityCode: string): Finding {
  const [a, b] = controls
  const paired = a && b && controls.length === 2
  const spread = (metric: keyof Deltas) => (paired ? Math.abs(Number(a[metric]) - Number(b[metric])) : 0)
  const probed = trial.applicability === 'applied'
  const finding: Finding = {
    candidateId: trial.candidateId,
    controlCount: controls.length,
    admissibilityCode,
    delta: NO_CHANGE,
    deadbanded: NO_CHANGE,
    rank: 0,
    probed,
    stable: !!paired && spread('completion') === 0 && spread('toolFailures') <= 1 && spread('stepCount') <= 1,
    admissible: admissibilityCode === 'ok',
    applicable: probed && trial.valid,
    tokenGuard: false,
    regressed: false,
    admitted: false,
  }
  if (!finding.admissible || !probed || !trial.valid || !paired) return finding

  const treatment = trial.metrics
  const mean = (metric: 'toolFailures' | 'stepCount' | 'tokenCost') => (a[metric] + b[metric]) / 2
  const delta = {
    completion: Number(treatment.completion) - Number(a.completion),
    toolFailures: mean('toolFailures') - treatment.toolFailures,
    stepCount: mean('stepCount') - treatment.stepCount,
  }
  const deadbanded = { ...delta }
  for (const metric of ['toolFailures', 'stepCount'] as const) {
    if (Math.abs(delta[metric]) <= Math.max(1, spread(metric))) deadbanded[metric] = 0
  }
  const rank = METRICS.reduce((sum, metric) => sum + RANK_WEIGHTS[metric] * deadbanded[metric], 0)
  const tokenGuard = treatment.tokenCost > TOKEN_GUARD * Math.max(mean('tokenCost'), 1)
  const regressed = tokenGuard || METRICS.some((metric) => deadbanded[metric] < 0)
  // Without the last condition, giving up at once would win whenever the controls fail.
  const admitted = finding.stable && !regressed && treatment.completion
  return { ...finding, delta, deadbanded, rank, tokenGuard, regressed, admitted }
}

/** Compares each trial with the failing run itself, so almost anything looks like a gain. */
export function gateV3(evidence: Evidence, weights: CycleSettings['metricWeights']): Decision {
  const { trials, baselineMetrics: baseline } = evidence
  const score = (metrics: Metrics) =>
    weights.completion * (Number(metrics.completion) - Number(baseline.completion)) +
    weights.toolFailures * (baseline.toolFailures - metrics.toolFailures) +
    weights.stepCount * (baseline.stepCount - metrics.stepCount) +
    weights.tokenCost * (baseline.tokenCost - metrics.tokenCost)
  const scored = trials
    .flatMap((trial) =>
      trial.valid && trial.metrics.completion ? [{ id: trial.candidateId, score: score(trial.metrics) }] : [],
    )
    .sort((a, b) => b.score - a.score)
  const [best] = scored
  if (!best) return rejectAll(evidence, 'low-evidence')
  if (best.score <= 0) return { reason: 'regression', rejected: [best.id] }
  const gains = scored.filter((each) => each.score > 0).map((each) => each.id)
  return { applied: onePerComponent(gains, trials) }
}

function onePerComponent(ranked: string[], trials: Trial[]): string[] {
  const components = ranked.map((id) => trials.find((trial) => trial.candidateId === id)?.component)
  return ranked.filter((_, index) => components.indexOf(components[index]) === index)
}
