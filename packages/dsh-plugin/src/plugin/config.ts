import Schema from '@deepseek-ai/schemastery'
import { type CycleSettings, DEFAULT_SETTINGS as defaults } from '../../../../src/improve/cycle/settings.ts'
import type { Allowances } from '../rollout/sandbox.ts'
import { LEDGER } from '../store/paths.ts'

export interface Config extends CycleSettings, Allowances {
  ledgerPath: string
  editsDir: string
  controlReplicates: 2
  proposeModel: string
  /** How long an agent that has finished waits for its cycle. A headless dsh exits once it stops waiting. */
  finishTimeoutMs: number
}

const count = (fallback: number) => Schema.natural().min(1).default(fallback)
/** A longer timer would fire at once. */
const milliseconds = (fallback: number) => Schema.natural().max(0x7fffffff).default(fallback)
const weight = (name: keyof Config['metricWeights']) => Schema.number().default(defaults.metricWeights[name])

export const Config: Schema<Config> = Schema.object({
  triggerThreshold: count(defaults.triggerThreshold),
  repeatedFailureWindow: count(defaults.repeatedFailureWindow),
  cooldownMs: Schema.natural().default(defaults.cooldownMs),
  trajectoryWindow: count(defaults.trajectoryWindow),
  ledgerPath: Schema.string().default(LEDGER),
  editsDir: Schema.string().default(''),
  maxCostPerCycle: Schema.natural().default(defaults.maxCostPerCycle),
  probeTimeoutMs: milliseconds(defaults.probeTimeoutMs),
  replayScope: Schema.union(['last-failed-step', 'full-task'] as const).default(defaults.replayScope),
  gatePolicy: Schema.union(['v4', 'v3'] as const).default(defaults.gatePolicy),
  controlReplicates: Schema.const(2 as const).default(2),
  maxAppliedEdits: Schema.union([1, 2] as const).default(defaults.maxAppliedEdits),
  observeOnly: Schema.boolean().default(defaults.observeOnly),
  taskDomain: Schema.string().default(defaults.taskDomain),
  proposeModel: Schema.string().default(''),
  metricWeights: Schema.object({
    completion: weight('completion'),
    toolFailures: weight('toolFailures'),
    stepCount: weight('stepCount'),
    tokenCost: weight('tokenCost'),
  }),
  probeTools: Schema.array(Schema.string()).default([]),
  probeFolders: Schema.array(Schema.string()).default([]),
  probeNetwork: Schema.boolean().default(false),
  finishTimeoutMs: milliseconds(60_000),
})
