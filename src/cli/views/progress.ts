import type { ImproveProgress } from '../../harness/improve.ts'
import type { Screen } from '../screen.ts'
import { bold, clipped, count, cyan, dim, grouped, type Line, type Span, yellow } from '../text.ts'
import { editText, unsimulatedLines } from './measure.ts'
import { money } from './result.ts'

const BAR_CELLS = 20
const LEADERS = 8
const LOG_INTERVAL = 10_000

export function bar(share: number): Span[] {
  const filled = Math.floor(Math.min(1, share) * BAR_CELLS)
  return [cyan('█'.repeat(filled)), dim('░'.repeat(BAR_CELLS - filled)), ' ']
}

/** A terminal redraws progress in place. A log gets its first line now and then. */
export function progressView(screen: Screen, now = Date.now): (...lines: Line[]) => void {
  let logged = now()
  return (...lines) => {
    screen.status(...lines)
    if (screen.isTerminal || now() - logged < LOG_INTERVAL) return
    logged = now()
    screen.print(...lines.slice(0, 1))
  }
}

type Phase<Name> = Extract<ImproveProgress, { phase: Name }>

export function improvementView(screen: Screen): (progress: ImproveProgress) => void {
  const show = progressView(screen)
  return (progress) => {
    switch (progress.phase) {
      case 'forecast':
        return screen.print(...forecastLines(progress))
      case 'visible': {
        const { done, total, failures } = progress
        return show([...bar(done / total), clipped(`${done} of ${total} visible tasks, ${failures} failed`)])
      }
      case 'propose':
        return show([clipped('Proposing edits from the failures…')])
      case 'race':
        return show(...raceLines(progress))
    }
  }
}

function forecastLines(forecast: Phase<'forecast'>): Line[] {
  const { round, visible, heldOut, budget, perRollout, unlikely } = forecast
  const { tokens, cost, measured } = perRollout
  const rollouts = Math.min(budget, visible + forecast.rollouts)
  const price = cost ? `, cost ${money(rollouts * cost)}` : ''
  const spend = `${measured ? 'about' : 'at least'} ${count(rollouts * tokens, 'token')}${price}`
  return [
    [
      bold(`Round ${round}: `),
      `${count(visible, 'visible task')} to learn from, ${grouped(heldOut)} held out.`,
    ],
    ...(forecast.impossible
      ? []
      : [
          [bold('Estimate: '), `about ${count(rollouts, 'rollout')} (at most ${grouped(budget)}), ${spend}.`],
        ]),
    ...(unlikely ? [[yellow('! '), unlikely.message]] : []),
    ...unsimulatedLines(forecast.unsimulated),
  ]
}

function raceLines({ rollouts, budget, standings, contenders }: Phase<'race'>): Line[] {
  const leaders = standings.toSorted((a, b) => b.wealth - a.wealth).slice(0, LEADERS)
  const about = (id: string) => contenders.find(({ revisionId }) => revisionId === id)?.edits.map(editText)
  return [
    [
      clipped(
        `Racing ${count(standings.length, 'edit')}: ${rollouts} of at most ${budget} rollouts. A full bar is accepted.`,
      ),
    ],
    ...leaders.map(({ revisionId, evidence, rows, retired }) => [
      ...bar(evidence),
      dim(`${count(rows, 'task').padStart(9)} `),
      clipped(about(revisionId)?.join('; ') ?? revisionId, retired ? 'dim' : undefined),
    ]),
  ]
}
