/** Why a round has no report. */
export interface Obstacle {
  reason:
    | 'too_few_tasks'
    | 'budget_too_small'
    | 'nothing_to_fix'
    | 'tool_unavailable'
    | 'outage'
    | 'propose_failed'
    | 'no_admissible_edit'
  message: string
}

export function pausedBy(outage: string): Obstacle {
  const message = `Paused by an outage. Run the same command again to go on from here. ${outage}`
  return { reason: 'outage', message }
}
