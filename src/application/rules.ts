import type { RuleDeclaration } from '../core/declaration.ts'
import { messageOf } from '../core/errors.ts'
import { clip, type Json, parseJson, unfenced } from '../core/json.ts'
import type { RuleResult } from '../core/protocol.ts'
import { modelName } from '../models/resolve.ts'
import type { ModelSource } from '../models/types.ts'
import type { Workspace } from '../workspace/workspace.ts'
import { DEFAULT_TIMEOUT } from './actions.ts'
import type { Check, CheckFunction, CheckSubject } from './checks.ts'
import { runCommand } from './command.ts'
import { type CompiledSchema, compileSchema } from './schema.ts'
import type { Awaitable } from './services.ts'

export type Verdict = Pick<RuleResult, 'verdict' | 'reason' | 'value'>

export interface BoundRule {
  declaration: RuleDeclaration
  timeout: number
  /** Absent where a judge or the app's provider answers. */
  evaluate?(subject: CheckSubject, workspace?: Workspace): Awaitable<Verdict>
  model?: ModelSource
}

const PASS: Verdict = { verdict: 'pass' }
const fail = (reason: string): Verdict => ({ verdict: 'fail', reason })

export async function bindRule(check: Check, cwd: string): Promise<BoundRule> {
  const { id: rule_id, version = '1', scope = 'output', timeout = DEFAULT_TIMEOUT } = check
  const rule = (
    declared: Pick<RuleDeclaration, 'kind' | 'detail' | 'model'>,
    evaluate?: BoundRule['evaluate'],
  ) => ({
    declaration: { rule_id, version, scope, ...declared },
    timeout,
    evaluate,
  })

  if ('match' in check) {
    const pattern = stateless(check.match, check.flags)
    return rule({ kind: 'match', detail: String(pattern) }, ({ content }) =>
      pattern.test(content) ? PASS : fail(`The answer must match ${pattern}.`),
    )
  }
  if ('notMatch' in check) {
    const pattern = stateless(check.notMatch, check.flags)
    return rule({ kind: 'notMatch', detail: String(pattern) }, ({ content }) => {
      const found = pattern.exec(content)
      return found ? fail(`The answer must not match ${pattern}, but has "${clip(found[0], 200)}".`) : PASS
    })
  }
  if ('schema' in check) {
    const schema = await compileSchema(check.schema)
    return rule({ kind: 'schema', detail: schema.json }, ({ content }) => fits(schema, content))
  }
  if ('fn' in check) return rule({ kind: 'fn' }, (subject) => ask(check.fn, subject))
  if ('command' in check) {
    return rule(
      { kind: 'command', detail: [...check.command] },
      async ({ content: input, candidate, signal }, workspace) => {
        const { command } = check
        const { failure } = await (workspace?.check(candidate, { command, input, signal }) ??
          runCommand(command, { cwd, input, signal }))
        return failure ? fail(failure) : PASS
      },
    )
  }
  if ('judge' in check) {
    const { judge: detail, model } = check
    return { ...rule({ kind: 'judge', detail, model: model && modelName(model) }), model }
  }
  return rule({ kind: 'provided' })
}

/** With the `g` or `y` flag, one test would begin where the last one ended. */
function stateless(pattern: RegExp | string, flags?: string): RegExp {
  const given = new RegExp(pattern, flags)
  return new RegExp(given, given.flags.replace(/[gy]/g, ''))
}

async function fits(schema: CompiledSchema, content: string): Promise<Verdict> {
  let json: Json
  try {
    json = parseJson(unfenced(content))
  } catch (error) {
    return fail(`The answer must be JSON and nothing else. ${messageOf(error)}`)
  }
  const parsed = await schema.parse(json)
  return parsed.ok
    ? { ...PASS, value: JSON.parse(JSON.stringify(parsed.value ?? null)) }
    : fail(parsed.message)
}

async function ask(fn: CheckFunction, subject: CheckSubject): Promise<Verdict> {
  const answer: unknown = await fn(subject)
  if (answer === true) return PASS
  if (answer === false || typeof answer === 'string') return fail(answer || 'The check returned false.')
  return { verdict: 'error', reason: `The check must return true, false or a reason, not ${typeof answer}.` }
}
