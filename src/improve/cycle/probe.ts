import { messageOf } from '../../core/errors.ts'
import { clip } from '../../core/json.ts'
import type { Edit } from '../edit.ts'
import { shuffled } from '../random.ts'
import { type EditBody, editOf } from './bodies.ts'
import { controlFor } from './controls.ts'
import type { Metrics, Trial } from './events.ts'
import type { Evidence } from './gate.ts'
import type { ArmResult, Cycle, TokenCount } from './host.ts'
import type { CycleSettings } from './settings.ts'
import type { Incident } from './trigger.ts'

type Outcome = { valid: true; metrics: Metrics } | { valid: false; error: string }

interface Probed extends Pick<Evidence, 'trials' | 'controlMetrics' | 'controlAssignments'> {
  /** Whether the arms could not fit the budget, or went past it. */
  overBudget: boolean
}

/** The fewest steps in which an arm can fail once more, recover, and answer. */
const LEAST_STEPS = 3
/** The steps that an arm may take from the point of failure on. */
const MAX_STEPS = 20

function controlsPerEdit({ observeOnly, gatePolicy }: CycleSettings): number {
  return observeOnly || gatePolicy === 'v3' ? 0 : 2
}

/** The fewest tokens with which probing so many edits is worth starting. */
export function probeCost({ host, settings }: Cycle, edits: number): number {
  return edits * (1 + controlsPerEdit(settings)) * LEAST_STEPS * host.context.count
}

/** Runs one treatment and its own controls for each edit in `eligible`, one arm at a time. */
export async function probe(
  cycle: Cycle,
  bodies: readonly EditBody[],
  eligible: readonly EditBody[],
  budget: number,
): Promise<Probed> {
  const arms = eligible.flatMap((body) =>
    Array.from({ length: 1 + controlsPerEdit(cycle.settings) }, (_, index) => {
      const id = `${cycle.id}-${body.candidateId}-${index}`
      const edit = index === 0 ? editOf(body) : controlFor(editOf(body), cycle.host.harness, id)
      return { id, body, edit, outcome: invalid('cost-limit') }
    }),
  )
  const fits = probeCost(cycle, eligible.length) <= budget
  // Every arm has the same allowance, so that none is cut short by what another spent.
  const allowance = Math.floor(budget / arms.length)
  let left = budget
  for (const arm of fits ? shuffled(arms, ({ id }) => id) : []) {
    if (left < 0) break
    const { outcome, tokens } = await runArm(cycle, arm.id, arm.edit, allowance)
    arm.outcome = outcome
    left -= tokens
  }

  const outcomes = (body: EditBody) => arms.filter((arm) => arm.body === body).map((arm) => arm.outcome)
  const controlAssignments = eligible.flatMap((body) => {
    const [, ...controls] = outcomes(body)
    const metrics = controls.flatMap((control) => (control.valid ? [control.metrics] : []))
    return metrics.length ? [{ candidateId: body.candidateId, metrics }] : []
  })
  return {
    trials: bodies.map((body) => trialOf(body, outcomes(body)[0])),
    ...(controlAssignments.length > 0 && {
      controlMetrics: controlAssignments.flatMap((each) => each.metrics),
      controlAssignments,
    }),
    overBudget: !fits || left < 0,
  }
}

async function runArm(
  { host, settings, incident, signal }: Cycle,
  id: string,
  edit: Edit,
  maxTokens: number,
) {
  signal.throwIfAborted()
  const started = host.now()
  const timeout = AbortSignal.timeout(settings.probeTimeoutMs)
  const before = settings.replayScope === 'last-failed-step' ? incident.first.position : undefined
  const maxSteps = MAX_STEPS + (before === undefined ? incident.step : 0)
  const result = await host
    .runArm({ id, edit, before, maxSteps, maxTokens, signal: AbortSignal.any([signal, timeout]) })
    .catch((error): ArmResult => {
      if (!signal.aborted && !timeout.aborted) {
        host.warn({ code: 'probe-arm-failed', message: messageOf(error) })
      }
      return { invalid: 'probe-arm-failed', tokens: host.context }
    })
  signal.throwIfAborted()
  const outcome = timeout.aborted
    ? invalid(`timeout after ${settings.probeTimeoutMs}ms`)
    : outcomeOf(result, incident, Math.max(0, host.now() - started))
  return { outcome, tokens: result.tokens.count }
}

function outcomeOf(result: ArmResult, { last }: Incident, durationMs: number): Outcome {
  if ('invalid' in result) return invalid(result.invalid)
  const { calls, answered, steps, tokens } = result
  if (steps === 0) return invalid('empty-transcript')
  // A failed request names no operation. Some tool must then succeed, or giving up would count.
  const failed = last.operation ?? last.tool
  const recovered = calls.findLast(({ operation }) => failed === undefined || operation === failed)?.ok
  const metrics = {
    completion: answered && recovered === true,
    toolFailures: calls.filter((call) => !call.ok).length,
    stepCount: steps,
    ...costOf(tokens),
    durationMs,
  }
  return { valid: true, metrics }
}

export function costOf({ count, measured }: TokenCount): Pick<Metrics, 'tokenCost' | 'tokenCostSource'> {
  return { tokenCost: count, tokenCostSource: measured ? 'measured' : 'estimated' }
}

function invalid(error: string): Outcome {
  return { valid: false, error: clip(error, 199) }
}

function trialOf(body: EditBody, treatment: Outcome | undefined): Trial {
  const { candidateId, candidateType, component, operation, contentHash } = body
  return {
    candidateId,
    candidateType,
    component,
    operation,
    editContentHash: contentHash,
    ...(treatment ?? invalid('edit-not-in-effect')),
    applicability: treatment ? 'applied' : 'unavailable',
  }
}
