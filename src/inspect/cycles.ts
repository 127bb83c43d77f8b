import type { Activity } from '../harness/activity.ts'
import type { Metrics, Payload, Receipt, Trial } from '../improve/cycle/events.ts'
import { contentHash, type Edit } from '../improve/edit.ts'

export interface CycleTrial {
  id: string
  operation: string
  /** Only an admissible edit is kept in the queue, where this is read from. */
  content?: string
  /** The probe with the edit, or else why there was none. */
  treatment: Metrics | string
  controls: Metrics[]
  gate?: Receipt['candidates'][number]
}

export interface CycleView {
  id: string
  run: string
  at: number
  outcome: 'probed' | 'admitted' | 'not admitted' | 'failed'
  reason?: string
  trials: CycleTrial[]
}

/** The ledger, with each cycle's records brought together. Oldest first. */
export function cycleViews({ cycles: ledger, queued }: Activity): CycleView[] {
  const contents = new Map(queued.map((edit: Edit) => [contentHash(edit), edit.content]))
  const trialOf = (trial: Trial, probe: Partial<Payload<'probe/completed'>>): CycleTrial => ({
    id: trial.candidateId,
    operation: trial.operation,
    content: contents.get(trial.editContentHash),
    treatment: trial.valid ? trial.metrics : trial.error,
    controls: probe.controlAssignments?.find((it) => it.candidateId === trial.candidateId)?.metrics ?? [],
  })

  const cycles = new Map<string, CycleView>()
  for (const { event, payload, recordedAt } of ledger) {
    const { cycleId: id, taskId: run } = payload
    const cycle: CycleView = cycles.get(id) ?? {
      id,
      run,
      at: Date.parse(recordedAt),
      outcome: 'probed',
      trials: [],
    }
    cycles.set(id, cycle)
    if ('trials' in payload && !cycle.trials.length) {
      cycle.trials = payload.trials.map((trial) => trialOf(trial, payload))
    }
    if (event === 'probe/completed') continue
    if (event === 'propose/failed') {
      Object.assign(cycle, { outcome: 'failed', reason: payload.lastError ?? payload.reason })
      continue
    }
    cycle.outcome = event === 'compose/applied' ? 'admitted' : 'not admitted'
    cycle.reason = event === 'compose/rejected' ? payload.reason : undefined
    for (const trial of cycle.trials)
      trial.gate = payload.gate?.candidates.find((it) => it.candidateId === trial.id)
  }
  return [...cycles.values()]
}
