import type { BoundRule, Verdict } from '../application/rules.ts'
import { readArtifact, readCandidate } from '../candidates/bodies.ts'
import { unwrap } from '../core/attempt.ts'
import type { RuleDeclaration, RuleScope } from '../core/declaration.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip } from '../core/json.ts'
import { planFor, type ValidationPlan } from '../core/plan.ts'
import type { ArtifactRef, RuleResult, TaskReport, ValidationResult } from '../core/protocol.ts'
import { candidateIn, type Trace } from '../core/state.ts'
import type { Session } from '../runner/session.ts'
import { askJudge } from './judge.ts'
import { askProvider } from './quality.ts'
import { basisOf, type Subject, type Submission, subjectFor } from './subject.ts'

const MAX_REASON = 4000

/** A submission, under one plan. */
interface Case extends Submission {
  session: Session
  plan: ValidationPlan
}

/** Validates each candidate of a report on its own. The selected one decides. It changes nothing else. */
export async function validateReport(session: Session, trace: Trace, report: TaskReport): Promise<unknown> {
  const plan = planFor(session.state.snapshot.declaration, trace)
  const read = (cited: ArtifactRef) => readArtifact(session, cited)
  for (const ref of report.candidates) {
    const content = await readCandidate(session, ref)
    const validation = await validate({ session, plan, trace, report, ref, content, read })
    if (!validation) return
    const { validations, state } = candidateIn(session.state, ref.handle)
    const standing = (state === 'passed' || state === 'failed') && validations.at(-1)
    const known = standing && hashOf(standing) === hashOf(validation)
    if (!known) await session.append({ type: 'candidate.validated', trace: trace.id, validation })
  }
  const passed = candidateIn(session.state, report.selected).state === 'passed'
  return session.append({ type: 'report.validated', trace: trace.id, passed })
}

/** Gives no result if the run is halting. */
async function validate(it: Case): Promise<ValidationResult | undefined> {
  const { session, trace, plan, ref } = it
  const verdicts = new Map<RuleDeclaration, Verdict>()
  const rules = [...plan.deterministic, ...plan.judged]
  for (const rule of rules) {
    const known = cached(it, rule)
    if (known) verdicts.set(rule, known)
  }
  const open = (list: RuleDeclaration[]) => list.filter((rule) => !verdicts.has(rule))
  const passes = (list: RuleDeclaration[]) => list.every((rule) => verdicts.get(rule)?.verdict === 'pass')

  for (const scope of ['evidence', 'output', 'task'] as const) {
    const due = open(plan.deterministic).filter((rule) => rule.scope === scope)
    for (const [rule, verdict] of due.length ? await runScope(it, due, scope) : [])
      verdicts.set(rule, verdict)
  }
  for (const rule of passes(plan.deterministic) ? open(plan.judged) : []) {
    const verdict = await askJudge(session, trace, rule, await subjectFor(it, rule.scope))
    if (!verdict) return undefined
    verdicts.set(rule, verdict)
  }

  const results = rules.map((rule): RuleResult => {
    const { rule_id, version, scope } = rule
    const { verdict = 'not_run', reason, value } = verdicts.get(rule) ?? {}
    const said = reason && clip(session.redact(reason), MAX_REASON)
    return { rule_id, version, scope, verdict, reason: said, value, basis: basisOf(it.report, scope) }
  })
  return { candidate: ref.handle, planHash: plan.hash, passed: passes(rules), results }
}

/** An earlier pass or fail of this exact candidate under this exact plan. An error is never reused. */
function cached({ session, report, plan, ref }: Case, rule: RuleDeclaration): Verdict | undefined {
  return candidateIn(session.state, ref.handle)
    .validations.filter(({ planHash }) => planHash === plan.hash)
    .flatMap(({ results }) => results)
    .find(
      ({ rule_id, verdict, basis }) =>
        rule_id === rule.rule_id &&
        (verdict === 'pass' || verdict === 'fail') &&
        basis === basisOf(report, rule.scope),
    )
}

/** The deterministic rules of one scope. To read the cited artifacts is to pass the built-in `citations` rule. */
async function runScope(it: Case, rules: RuleDeclaration[], scope: RuleScope) {
  const { session } = it
  let subject: Subject
  try {
    subject = await subjectFor(it, scope)
  } catch (error) {
    if (!PawlError.is(error, 'artifact_missing') && !PawlError.is(error, 'artifact_altered')) throw error
    const verdictOf = ({ kind }: RuleDeclaration): Verdict =>
      kind === 'citations' ? { verdict: 'fail', reason: error.message } : { verdict: 'not_run' }
    return new Map(rules.map((rule) => [rule, verdictOf(rule)]))
  }

  const provided = rules.filter((rule) => rule.kind === 'provided')
  const verdicts = await askProvider(session, provided, subject)
  for (const rule of rules) {
    if (rule.kind === 'citations') verdicts.set(rule, { verdict: 'pass' })
    else if (rule.kind !== 'provided') verdicts.set(rule, await evaluate(session, rule, subject))
  }
  return verdicts
}

async function evaluate(session: Session, { rule_id }: RuleDeclaration, subject: Subject): Promise<Verdict> {
  const { evaluate, timeout } = session.binding.rules.get(rule_id) as Required<BoundRule>
  const result = await session.attempt(
    ({ signal }) => evaluate({ ...subject, signal }, session.workspace),
    timeout,
  )
  try {
    return unwrap(result, 'The check', timeout)
  } catch (error) {
    if (result.kind === 'aborted') throw error
    return { verdict: 'error', reason: messageOf(error) }
  }
}
