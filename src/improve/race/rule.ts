/**
 * The rule of the race, `race/v1`: a pure function of a table of scores.
 *
 * Each edit walks the same rows in order and bets a fixed share of its wealth on beating the incumbent.
 * If the edit has no gain, its wealth is a non-negative supermartingale in its own row count, so by
 * Ville's inequality it ever reaches K / alpha with probability at most alpha / K. All else here
 * (steering, futility, the token guard) only decides how far each edit walks. It can change the cost
 * and the power, never that bound.
 */
import { INCUMBENT } from '../rollout.ts'

export interface Rule {
  /** The ids of the K revisions on trial. */
  arms: readonly string[]
  alpha: number
  /** The gain worth finding. */
  gain: number
  /** How many more tokens a winner may spend: this share of the incumbent's, or `slack` a rollout. */
  tokenGuard: { share: number; slack: number }
}

export interface Score {
  score: number
  tokens: number
}

export interface Cell {
  row: number
  arm: string
}

interface Standing {
  arm: string
  /** Its score less the incumbent's, on each row that it has walked. */
  differences: number[]
  wealth: number
  /** About the log likelihood ratio of "it has the gain" to "it has none". */
  steering: number
  tokens: number
  incumbentTokens: number
  /** It proved its gain, and the token guard stopped it. */
  retired: boolean
}

export interface Race {
  rule: Rule
  standings: Standing[]
  /** The scores that the rule has read so far. */
  rows: Record<string, Score>[]
}

export type Halt =
  | { verdict: 'accept' | 'reject'; leader: Standing }
  | { verdict: 'inconclusive'; leader: Standing; needs: Cell }

const FUTILE = 0.15

/**
 * A new row costs two rollouts and gives one control. A row that is already there costs one and has
 * several. So an edit must lead by this much to open a row while another still has old ones to walk.
 */
const NEW_ROW_HANDICAP = 1

/** The bet that grows wealth fastest when pass rates are uniform and the gain is as stated. */
export function betFor(gain: number): number {
  return Math.min(0.5, Math.round((300 * gain) / (1 + gain)) / 100)
}

export function thresholdOf({ arms, alpha }: Rule): number {
  return arms.length / alpha
}

export function startRace(rule: Rule): Race {
  const start = { wealth: 1, steering: 0, tokens: 0, incumbentTokens: 0, retired: false }
  return { rule, rows: [], standings: rule.arms.map((arm) => ({ arm, differences: [], ...start })) }
}

/** Folds scores in the rule's own order, until there is a verdict or the next score is not known. */
export function advance(race: Race, scoreAt: (cell: Cell) => Score | undefined): Halt {
  for (;;) {
    const running = race.standings.filter((standing) => !standing.retired)
    const promise = running.reduce((sum, { steering }) => sum + Math.exp(steering), 0) / race.standings.length
    if (promise < FUTILE) return { verdict: 'reject', leader: richest(race) }

    const next = best(running, (standing) => priority(race, standing))
    const row = next.differences.length
    const control = scoreAt({ row, arm: INCUMBENT })
    const treatment = scoreAt({ row, arm: next.arm })
    if (!control || !treatment) {
      const needs = { row, arm: control ? next.arm : INCUMBENT }
      return { verdict: 'inconclusive', leader: richest(race), needs }
    }

    walk(race, next, control, treatment)
    if (next.wealth < thresholdOf(race.rule)) continue
    if (withinTokenGuard(race.rule, next)) return { verdict: 'accept', leader: next }
    next.retired = true
  }
}

/** How soon the rule would come to this edit's next row, or to one `ahead` of that. */
export function priority(race: Race, { steering, differences }: Standing, ahead = 0): number {
  return steering - (differences.length + ahead >= race.rows.length ? NEW_ROW_HANDICAP : 0)
}

function walk(race: Race, standing: Standing, control: Score, treatment: Score): void {
  const index = standing.differences.length
  const difference = treatment.score - control.score
  standing.differences.push(difference)
  standing.wealth *= 1 + betFor(race.rule.gain) * difference
  standing.tokens += treatment.tokens
  standing.incumbentTokens += control.tokens

  const row = race.rows[index] ?? { [INCUMBENT]: control }
  race.rows[index] = row
  steer(race, row, -1)
  row[standing.arm] = treatment
  steer(race, row, +1)
}

/** Adds a row's evidence to each edit on it, or takes it back. Every other arm serves as a control. */
function steer({ rule: { gain }, standings }: Race, row: Record<string, Score>, sign: 1 | -1): void {
  const scores = Object.values(row)
  const total = scores.reduce((sum, { score }) => sum + score, 0)
  const others = scores.length - 1
  for (const standing of standings) {
    const own = row[standing.arm]?.score
    if (own === undefined) continue
    const lead = own - (total - own) / others
    standing.steering += (sign * (gain / 0.2) * (lead - gain / 2) * others) / (others + 1)
  }
}

function withinTokenGuard({ tokenGuard }: Rule, { tokens, incumbentTokens, differences }: Standing): boolean {
  const allowed = Math.max(tokenGuard.share * incumbentTokens, tokenGuard.slack * differences.length)
  return tokens - incumbentTokens <= allowed
}

function richest(race: Race): Standing {
  return best(race.standings, ({ wealth }) => wealth)
}

/** The first wins a tie. */
function best<T>(items: readonly T[], value: (item: T) => number): T {
  return items.reduce((leader, item) => (value(item) > value(leader) ? item : leader))
}
