import { z } from 'zod'
import { PawlError } from '../../core/errors.ts'
import { hashOf } from '../../core/hash.ts'
import { contentHash, type Edit } from '../edit.ts'
import { gainInterval } from '../intervals.ts'
import { explain } from './explain.ts'
import { batchIdOf, editsOf, preregistrationSchema, ruleOf } from './preregistration.ts'
import { advance, betFor, type Halt, type Race, startRace, thresholdOf } from './rule.ts'

const SCHEMA = 'harness2-eval/v1'
const RULE_VERSION = 'race/v1'

const scoreSchema = z.object({ score: z.number().min(0).max(1), tokens: z.number().min(0) })

/** What was observed. Every other field of a report is computed from these. */
const evidenceSchema = z.object({
  preregistration: preregistrationSchema,
  /** Row i holds, by arm, the scores on the task `preregistration.order[i]`. */
  rows: z.array(z.record(z.string(), scoreSchema)),
  /** Every rollout that was run, those started ahead and never read included. */
  rollouts: z.int().min(0),
  unavailableTool: z.string().nullable(),
  evaluatedAt: z.iso.datetime(),
})
type Evidence = z.infer<typeof evidenceSchema>

export type Report = ReturnType<typeof reportOf>

export function reportOf(evidence: Evidence) {
  const { preregistration } = evidence
  const race = startRace(ruleOf(preregistration))
  const halt = advance(race, ({ row, arm }) => evidence.rows[row]?.[arm])
  const subject = halt.verdict === 'accept' || race.standings.length === 1 ? halt.leader.arm : null
  const [firstEdit] = subject ? editsOf(preregistration, subject) : []
  const body = {
    schema: SCHEMA,
    ruleVersion: RULE_VERSION,
    batchId: batchIdOf(preregistration),
    revisionId: subject,
    profile: preregistration.origin?.profile ?? null,
    cycleId: preregistration.origin?.cycleId ?? null,
    contentHash: firstEdit ? contentHash(firstEdit) : null,
    planToken: preregistration.origin?.planToken ?? null,
    preregHash: hashOf(preregistration),
    tasksHash: preregistration.tasksHash,
    providerClass: preregistration.setting.providerClass,
    verdict: halt.verdict,
    reason: reasonFor(halt, race, evidence),
    boundHolds: !preregistration.reusedTasks,
    standings: standingsOf(race),
    ...evidence,
    rows: race.rows,
  }
  return { ...body, reportHash: hashOf(body) }
}

/** `gain` is biased upward for a winner. Each end of `interval` holds with 1 - alpha, for all edits at once. */
function standingsOf({ rule, standings }: Race) {
  return standings.map(({ arm, differences, wealth, tokens, incumbentTokens, retired }) => ({
    revisionId: arm,
    rows: differences.length,
    wealth,
    gain: differences.reduce((sum, each) => sum + each, 0) / Math.max(1, differences.length),
    interval: gainInterval(differences, betFor(rule.gain), thresholdOf(rule)),
    tokens,
    incumbentTokens,
    retired,
  }))
}

type Reason = 'certified' | 'no_gain' | 'token_guard' | 'out_of_tasks' | 'out_of_budget' | 'tool_unavailable'

function reasonFor(halt: Halt, race: Race, { preregistration, unavailableTool }: Evidence): Reason {
  if (halt.verdict === 'accept') return 'certified'
  if (unavailableTool !== null) return 'tool_unavailable'
  if (race.standings.some(({ retired }) => retired)) return 'token_guard'
  if (halt.verdict !== 'inconclusive') return 'no_gain'
  return halt.needs.row >= preregistration.order.length ? 'out_of_tasks' : 'out_of_budget'
}

/** The report, if every field of it follows from its own pre-registration and rows. */
export function recompute(value: unknown): Report {
  const { schema, ruleVersion } =
    z.object({ schema: z.string(), ruleVersion: z.string() }).safeParse(value).data ?? {}
  if (schema !== SCHEMA) throw new PawlError('evaluation_invalid', `This is not a ${SCHEMA} report.`)
  if (ruleVersion !== RULE_VERSION) {
    const message = `The report follows the rule ${JSON.stringify(ruleVersion)}, and only ${RULE_VERSION} counts.`
    throw new PawlError('evaluation_invalid', message, { hint: 'Evaluate the revision again.' })
  }
  const evidence = evidenceSchema.safeParse(value)
  if (!evidence.success) {
    throw new PawlError('evaluation_invalid', `The report is damaged:\n${z.prettifyError(evidence.error)}`)
  }
  const report = reportOf(evidence.data)
  if (hashOf(report) !== hashOf(value) || report.rows.length > report.preregistration.order.length) {
    throw new PawlError('evaluation_invalid', 'The report was altered: it does not follow from its own rows.')
  }
  return report
}

/** What is about to be applied, and onto what. The optional fields are compared when given. */
interface Claim {
  revisionId: string
  edits: readonly Edit[]
  incumbent: string | null
  config?: string
  model?: string
  planToken?: string
  tasksHash?: string
}

/** The one check before any apply. It returns the report only if that certifies exactly this claim. */
export function verifyReport(value: unknown, claim: Claim): Report {
  if (value === undefined || value === null) {
    throw new PawlError('evaluation_required', `${claim.revisionId} has no report, so it is not certified.`)
  }
  if ((value as Partial<Report>).providerClass === 'fake-calibration') {
    throw new PawlError('evaluation_fake_provider', 'A fake-calibration report can never be applied.', {
      hint: 'It came from a scripted model. Evaluate on the model that the agent will use.',
    })
  }
  const report = recompute(value)
  const { verdict, revisionId, planToken, preregistration } = report
  if (verdict !== 'accept') {
    throw new PawlError('evaluation_rejected', `The report's verdict is ${verdict}. ${explain(report)}`)
  }
  const { incumbent, tasksHash, setting } = preregistration
  const edits = editsOf(preregistration, revisionId ?? '')
  const certified = { ...setting, revisionId, edits, incumbent, planToken, tasksHash }
  for (const [field, claimed] of Object.entries(claim)) {
    const stated = certified[field as keyof Claim]
    if (claimed === undefined || hashOf(claimed) === hashOf(stated)) continue
    const message = `The report is for ${field} ${JSON.stringify(stated)}, not ${JSON.stringify(claimed)}.`
    throw new PawlError('evaluation_mismatch', message)
  }
  return report
}
