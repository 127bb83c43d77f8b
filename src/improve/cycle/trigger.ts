import type { CycleSettings } from './settings.ts'

/** A tool call or a model request that failed. An outage is not one: no edit can cure it. */
export interface Setback {
  /** Absent for a model request. */
  tool?: string
  /** What an arm must get to succeed. By default the tool; for a shell, its program. */
  operation?: string
  /** The call's arguments. */
  input?: unknown
  code: string
  message: string
  /** Where in the host's journal this happened. */
  position: number
  time: number
}

export interface Incident {
  reason: 'request-error-threshold' | 'repeated-tool-failure'
  /** The ends of the run of failures that fired. */
  first: Setback
  last: Setback
  count: number
  /** The latest failures of any kind, oldest first. */
  trajectory: readonly Setback[]
  step: number
}

/** One agent's trigger. No method does I/O, and each takes constant time. */
export interface Trigger {
  failed(setback: Setback): void
  toolSucceeded(): void
  /** Call it before each step and after a failed request. After it fires, it rests until `settle`. */
  poll(step: number, now: number): Incident | undefined
  /** The cycle is over. Failures from before a patch say nothing of the patched harness. */
  settle(patched: boolean): void
}

type Tally = Pick<Incident, 'first' | 'last' | 'count'> | undefined

function extend(tally: Tally, last: Setback): Tally {
  return { first: tally?.first ?? last, last, count: (tally?.count ?? 0) + 1 }
}

export function createTrigger(settings: CycleSettings): Trigger {
  const trajectory: Setback[] = []
  let requests: Tally
  let streak: Tally
  let highestStep = 0
  let inFlight = false
  let firedAt = Number.NEGATIVE_INFINITY

  function due() {
    if (requests && requests.count >= settings.triggerThreshold) {
      return { reason: 'request-error-threshold' as const, ...requests }
    }
    if (streak && streak.count >= settings.repeatedFailureWindow) {
      return { reason: 'repeated-tool-failure' as const, ...streak }
    }
    return undefined
  }

  return {
    failed(setback) {
      if (trajectory.push(setback) > settings.trajectoryWindow) trajectory.shift()
      if (setback.tool === undefined) requests = extend(requests, setback)
      else streak = extend(streak?.last.tool === setback.tool ? streak : undefined, setback)
    },
    toolSucceeded() {
      streak = undefined
    },
    poll(step, now) {
      highestStep = Math.max(highestStep, step)
      const cause = inFlight || now - firedAt < settings.cooldownMs ? undefined : due()
      if (!cause) return undefined
      inFlight = true
      firedAt = now
      requests = streak = undefined
      return { ...cause, trajectory: [...trajectory], step: highestStep }
    },
    settle(patched) {
      inFlight = false
      if (patched) requests = streak = undefined
    },
  }
}
