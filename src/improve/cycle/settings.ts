export interface CycleSettings {
  /** Failed model requests that start a cycle. */
  triggerThreshold: number
  /** Failures in a row of one tool that start a cycle. */
  repeatedFailureWindow: number
  cooldownMs: number
  /** How many of the latest failures the proposer sees. */
  trajectoryWindow: number
  /** Tokens for Propose and every arm together, cached ones included. */
  maxCostPerCycle: number
  /** For each arm. */
  probeTimeoutMs: number
  replayScope: 'last-failed-step' | 'full-task'
  gatePolicy: 'v4' | 'v3'
  maxAppliedEdits: 1 | 2
  observeOnly: boolean
  taskDomain: string
  /** Gate-v3's weights. */
  metricWeights: { completion: number; toolFailures: number; stepCount: number; tokenCost: number }
}

export const DEFAULT_SETTINGS: CycleSettings = {
  triggerThreshold: 3,
  repeatedFailureWindow: 3,
  cooldownMs: 60_000,
  trajectoryWindow: 5,
  maxCostPerCycle: 500_000,
  probeTimeoutMs: 120_000,
  replayScope: 'last-failed-step',
  gatePolicy: 'v4',
  maxAppliedEdits: 1,
  observeOnly: true,
  taskDomain: '',
  metricWeights: { completion: 1, toolFailures: 0.5, stepCount: 0.1, tokenCost: 0.0001 },
}
