import { failureOf, PawlError } from '../../core/errors.ts'
import { clip } from '../../core/json.ts'
import { admissibility } from '../admissibility.ts'
import { type Edit, PAIR } from '../edit.ts'
import type { FailedAttempt } from '../propose/prompt.ts'
import { type Proposal, propose } from '../propose/propose.ts'
import { taskHash } from '../task.ts'
import { createBody, type EditBody } from './bodies.ts'
import { compose } from './compose.ts'
import type { Metrics } from './events.ts'
import type { Cycle, CycleHost } from './host.ts'
import { failAs, type LedgerRecord, record } from './ledger.ts'
import { costOf, probe, probeCost } from './probe.ts'
import type { CycleSettings } from './settings.ts'
import type { Incident, Setback } from './trigger.ts'

const PROPOSE_TIMEOUT_MS = 120_000
/** About what one proposal costs, prompt and reply together. */
const PROPOSE_TOKENS = 2000

/**
 * Propose, Probe and Compose for one incident. Resolves with the record that closed the cycle, or
 * with nothing if it was cancelled or could not go on. It never rejects: faults go to `host.warn`.
 */
export async function runCycle(
  host: CycleHost,
  settings: CycleSettings,
  incident: Incident,
  signal: AbortSignal,
): Promise<LedgerRecord | undefined> {
  try {
    return await run({ id: host.uuid(), host, settings, incident, signal })
  } catch (error) {
    if (!signal.aborted) host.warn(failureOf(error))
    return undefined
  }
}

async function run(cycle: Cycle): Promise<LedgerRecord> {
  const { host, settings, incident } = cycle
  const origin = { taskId: host.taskId, cycleId: cycle.id }
  const baselineMetrics = baselineOf(cycle)
  checkBudget(cycle)

  const proposal = await proposeFor(cycle)
  if (!proposal.ok) {
    host.warn({ code: 'propose-failed', message: proposal.lastError })
    const failure = {
      reason: proposal.reason,
      attempts: 2,
      lastError: oneLine(proposal.lastError, 300),
    } as const
    return record(host, ({ recordedAt }) => ({
      event: 'propose/failed',
      payload: { ...origin, ...failure, baselineMetrics, recordedAt },
    }))
  }

  const createdAt = new Date(host.now()).toISOString()
  const bodies = PAIR.map((type, at) =>
    createBody(type, proposal.edits[at] as Edit, { ...origin, createdAt }),
  )
  const screen = (id: string) =>
    admissibility(bodies.find(({ candidateId }) => candidateId === id) as EditBody, host.harness).code
  const admissible = bodies.filter(({ candidateId }) => screen(candidateId) === 'ok')
  // Before any arm runs, so that a cycle cut short by shutdown still leaves its edits behind.
  await store(host, bodies, admissible).catch(failAs('edit-store-write-failed'))

  const eligible = admissible.filter(host.canProbe)
  const budget = settings.maxCostPerCycle - proposal.tokens
  const { overBudget, ...probed } = await probe(cycle, bodies, eligible, budget)
  const evidence = { ...origin, baselineMetrics, evidenceSummary: summarize(incident.last), ...probed }
  await record(host, () => ({ event: 'probe/completed', payload: evidence }))

  return compose(cycle, { evidence, bodies, screen, overBudget })
}

async function store(host: CycleHost, bodies: EditBody[], admissible: EditBody[]): Promise<void> {
  // The edits were written with this task in view.
  await host.markUsed([taskHash({ input: host.task })])
  for (const body of bodies) await host.putBody(body)
  for (const body of admissible) await host.queue(body)
}

function checkBudget(cycle: Cycle): void {
  const needed = PROPOSE_TOKENS + probeCost(cycle, PAIR.length)
  const { maxCostPerCycle } = cycle.settings
  if (needed <= maxCostPerCycle) return
  throw new PawlError(
    'cost-limit',
    `A cycle needs at least ${needed} tokens here, and maxCostPerCycle is ${maxCostPerCycle}. Nothing was spent.`,
  )
}

async function proposeFor({ host, settings, incident, signal }: Cycle): Promise<Proposal> {
  const request = {
    harness: host.harness,
    failures: [attemptOf(host.task, incident)],
    tried: await host.tried(),
    want: 'pair' as const,
    domain: settings.taskDomain,
  }
  const proposal = await propose(async (prompt) => {
    signal.throwIfAborted()
    const timeout = AbortSignal.timeout(PROPOSE_TIMEOUT_MS)
    const reply = await host.ask(prompt, AbortSignal.any([signal, timeout]))
    timeout.throwIfAborted()
    return reply
  }, request)
  signal.throwIfAborted()
  return proposal
}

function attemptOf(task: string, { trajectory, last, count }: Incident): FailedAttempt {
  const steps = trajectory.map(({ tool, input = {}, message }) => {
    const call = tool === undefined ? 'The model request' : `${tool} ${clip(JSON.stringify(input), 120)}`
    return `${call} failed: ${message}`
  })
  return { task, steps, reason: `${last.tool ?? 'The model request'} failed ${count} times: ${last.message}` }
}

function baselineOf({ host, incident }: Cycle): Metrics {
  return {
    completion: false,
    toolFailures: incident.count,
    stepCount: incident.step,
    ...costOf(host.context),
    durationMs: Math.max(0, host.now() - incident.first.time),
  }
}

function summarize({ tool = 'unknown', code, message }: Setback): string {
  return oneLine(`tool=${tool};code=${code}; ${message}`, 500)
}

function oneLine(text: string, length: number): string {
  const escaped = text.slice(0, length).replace(/[\r\n]+/g, ' ')
  return clip(escaped.replaceAll('<', '&lt;'), length - 1)
}
