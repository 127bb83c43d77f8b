import type { Verdict } from '../application/rules.ts'
import type { QualityAnswer } from '../application/services.ts'
import type { RuleDeclaration } from '../core/declaration.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import type { Session } from '../runner/session.ts'
import type { Subject } from './subject.ts'

const nameOf = (rule: Partial<QualityAnswer> | null) => `${rule?.rule_id}@${rule?.version}`

/** Asks the app's QualityCheckProvider. It must answer exactly the rules asked, or none of its answers count. */
export async function askProvider(
  session: Session,
  rules: RuleDeclaration[],
  subject: Subject,
): Promise<Map<RuleDeclaration, Verdict>> {
  if (rules.length === 0) return new Map()
  const { app, rules: bound } = session.binding
  const asked = rules.map(({ rule_id, version, scope }) => ({ rule_id, version, scope }))
  const timeout = Math.max(...rules.map(({ rule_id }) => bound.get(rule_id)?.timeout ?? 0))

  let answers: unknown
  try {
    const provider = app.services?.quality
    answers = await session.use(
      'The quality provider',
      ({ signal }) => provider?.check(asked, { ...subject, signal }),
      timeout,
    )
  } catch (error) {
    // To a rollout this is an outage, which must not be scored as the agent's failure.
    if (session.signal.aborted || session.state.snapshot.rollout) throw error
    return new Map(rules.map((rule) => [rule, { verdict: 'error', reason: messageOf(error) }]))
  }

  const unanswered = new Map(rules.map((rule) => [nameOf(rule), rule]))
  const verdicts = new Map<RuleDeclaration, Verdict>()
  for (const answer of Array.isArray(answers) ? (answers as QualityAnswer[]) : []) {
    const name = nameOf(answer)
    const rule = unanswered.get(name)
    if (!rule) throw inexact(rules.some((other) => nameOf(other) === name) ? 'repeated' : 'extra', name)
    unanswered.delete(name)
    verdicts.set(rule, verdictOf(answer))
  }
  if (unanswered.size) throw inexact('missing', [...unanswered.keys()].join(', '))
  return verdicts
}

function verdictOf({ verdict, reason }: QualityAnswer): Verdict {
  if (verdict === 'pass') return { verdict }
  if (verdict === 'fail' || verdict === 'error')
    return { verdict, reason: String(reason ?? 'No reason was given.') }
  return { verdict: 'error', reason: 'The provider gave no verdict.' }
}

function inexact(fault: 'missing' | 'extra' | 'repeated', rule: string): PawlError {
  return new PawlError(`quality_answer_${fault}`, `The quality provider's answer for ${rule} is ${fault}.`, {
    hint: 'It must answer each rule that it is asked, once, with the same rule_id and version.',
  })
}
