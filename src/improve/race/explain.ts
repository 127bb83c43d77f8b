import type { Tried } from '../propose/prompt.ts'
import { unavailableMessage } from '../rollout.ts'
import { forecast, rowsToGrow } from './forecast.ts'
import { editsOf } from './preregistration.ts'
import type { Report } from './report.ts'

// A report in words. They are no part of it, so that wording can change and reports still verify.

/** The verdict, for a person. */
export function explain(report: Report): string {
  const text = reasonText(report)
  return report.boundHolds ? text : `${text} Tasks were used again, so the bound on a false accept is lost.`
}

function reasonText({ reason, revisionId, standings, unavailableTool, preregistration }: Report): string {
  const { contenders, alpha, gain, budget, order } = preregistration
  switch (reason) {
    case 'certified':
      return `${revisionId} beats the current harness on held-out tasks.`
    case 'no_gain':
      return `No edit showed a gain near ${gain}.`
    case 'tool_unavailable':
      return unavailableMessage(unavailableTool ?? '')
    case 'token_guard':
      return standings
        .filter(({ retired }) => retired)
        .map(
          ({ revisionId, tokens, incumbentTokens }) =>
            `${revisionId} proved its gain, and only the token guard stopped it: it spent ${tokens} tokens to the incumbent's ${incumbentTokens}. Raise the guard to allow that.`,
        )
        .join(' ')
    default: {
      const what =
        reason === 'out_of_tasks' ? `${order.length} held-out tasks` : `budget of ${budget} rollouts`
      const more = rowsToGrow(
        contenders.length / alpha / Math.max(...standings.map(({ wealth }) => wealth)),
        gain,
      )
      const { enoughTasks } = forecast({ edits: contenders.length, alpha, gain }, 0)
      return `The ${what} ran out. If the leading edit gains ${gain}, it needed about ${more} more tasks. A new race starts afresh, and should have about ${enoughTasks} unused ones.`
    }
  }
}

/** What the race settled, for later proposals. It names edits and outcomes, and never a held-out task. */
export function experienceOf(report: Report): Tried[] {
  if (report.providerClass !== 'real' || !report.boundHolds) return []
  return report.standings.flatMap(({ revisionId, retired }) => {
    const outcome =
      (retired && 'It helped, but spent too many tokens.') ||
      (report.verdict === 'accept' && revisionId === report.revisionId && 'It was certified as a gain.') ||
      (report.verdict === 'reject' && 'It showed no gain.')
    return outcome ? editsOf(report.preregistration, revisionId).map((edit) => ({ edit, outcome })) : []
  })
}
