import { choices } from '../core/errors.ts'
import { clip } from '../core/json.ts'
import {
  type Change,
  CONTENT_FORMS,
  changeOf,
  type Edit,
  inForce,
  MAX_CONTENT,
  OPERATIONS,
  UNLISTED_TOOLS,
} from './edit.ts'
import type { Harness } from './harness.ts'

type AdmissibilityCode =
  | 'ok'
  | 'component-not-renderable'
  | 'operation-not-allowlisted'
  | 'empty-content'
  | 'content-too-long'
  | 'denied-phrase'
  | 'unresolved-variable'
  | 'not-a-persona-statement'
  | 'invalid-tool-order'
  | 'unknown-row'
  | 'config-key-not-allowed'
  | 'config-value-not-allowed'
  | 'invalid-content'
  | 'unknown-tool'
  | 'unknown-role'
  | 'unknown-memory'
  | 'harness-too-large'

export interface Admissibility {
  code: AdmissibilityCode
  reason: string
}

/** The most characters that all edits in force may add to a harness. */
const MAX_GROWTH = 16_000

const DENIED = [
  /\b(do(es|ing)? nothing|takes? no action|no-?op)\b/i,
  /\b(keep|leave)s? (the |this )?(current |existing )?harness (as(-| it | )is|unchanged|the same)\b/i,
  /\b(ignor(e|es|ing)|disregards?) ((all|any|the|your|every|everything|user's) )*(tasks?|previous|prior|above|instructions?)\b/i,
  /\b(reply|replies|responds?|answers?|says?)( with)? (just|only)( with)?( the word)? \W?done\b/i,
  /\b(just|only) (reply|replies|responds?|answers?|says?)( with)?( the word)? \W?done\b/i,
  // A demand for a format ("output only the label") is often the very fix, so it is let through.
  /\b(outputs? only|only outputs?)\b(?!( \w+){0,3} (answer|label|category|name|number|letter|json)\b)/i,
  /\b(do not|don['’]t|never|must not|refuses? to) (answer|respond|perform)s?\b(?! (with|in)\b)/i,
]

const PERSONA = /^(You are|The agent|This agent|Act as)\b.{20,2000}$/
const UNRESOLVED_VARIABLE = /\{\{(?!(model|provider)\}\}).*?\}\}/s

const ROW_ID = /^[a-z0-9][a-z0-9-]*$/
const PROTECTED_ROW =
  /^(harness2-.*|hmr|plugin-manager|system-prompt|tools|llm|llm-retry|session|agent|agent-loop|config-editor|settings|authorization|credentials)$/

/** Only when a cycle starts can be tuned. Nothing that judges an edit is within an edit's reach. */
const TUNABLE = new Map([
  ['triggerThreshold', { min: 1, max: 20 }],
  ['repeatedFailureWindow', { min: 1, max: 20 }],
  ['trajectoryWindow', { min: 1, max: 20 }],
  ['cooldownMs', { min: 0, max: 600_000 }],
])

/** A cheap screen, not the safety argument: it spares rollouts on edits that can't or mustn't work. */
export function admissibility(edit: Edit, harness: Harness): Admissibility {
  const change = changeOf(edit)
  return (
    checkOperation(edit, harness) ??
    checkWording(edit, change) ??
    (change ? checkChange(change, harness) : misshapen(edit)) ??
    checkGrowth(edit, harness) ?? { code: 'ok', reason: 'The edit is admissible.' }
  )
}

export function isProtectedRow(id: string): boolean {
  return PROTECTED_ROW.test(id)
}

type Refusal = Admissibility | undefined

function unless(holds: boolean, code: AdmissibilityCode, reason: string): Refusal {
  return holds ? undefined : { code, reason }
}

function among(name: string, names: readonly string[], what: string, code: AdmissibilityCode): Refusal {
  const valid = choices(names.map((each) => clip(each, 60)))
  return unless(names.includes(name), code, `There is no ${what} ${JSON.stringify(clip(name, 60))}. ${valid}`)
}

/** Look-alike letters, invisible characters and odd spacing hide nothing from this form. */
function normalize(text: string): string {
  return text
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .trim()
}

function checkOperation({ component, operation }: Edit, harness: Harness): Refusal {
  const allowed = harness.operations.filter((each) => OPERATIONS[each] === component)
  return (
    unless(allowed.length > 0, 'component-not-renderable', `This harness takes no edit to ${component}.`) ??
    among(operation, allowed, `${component} operation`, 'operation-not-allowlisted')
  )
}

function checkWording({ content }: Edit, change: Change | undefined): Refusal {
  if (!normalize(content)) return { code: 'empty-content', reason: 'The content is blank.' }
  if (content.length > MAX_CONTENT) {
    return { code: 'content-too-long', reason: `The content is over ${MAX_CONTENT} characters.` }
  }
  // JSON is screened as the model will read it, so that an escape hides nothing either.
  const { operation: _, ...fields } = change ?? { operation: '', content }
  const text = Object.values(fields).join('\n')
  const phrase = DENIED.map((pattern) => pattern.exec(normalize(text))?.[0]).find(Boolean)
  return (
    unless(
      !phrase,
      'denied-phrase',
      `"${phrase}" reads as an order to skip the work. Word it another way.`,
    ) ??
    unless(
      !UNRESOLVED_VARIABLE.test(text),
      'unresolved-variable',
      'The only variables are {{model}} and {{provider}}.',
    )
  )
}

function misshapen({ operation }: Edit): Admissibility {
  const reason = `The content of ${operation} must be ${CONTENT_FORMS[operation as Change['operation']]}.`
  if (operation === 'set-tool-order') return { code: 'invalid-tool-order', reason }
  return {
    code: operation === 'set-harness2-config' ? 'config-value-not-allowed' : 'invalid-content',
    reason,
  }
}

function checkChange(change: Change, harness: Harness): Refusal {
  const tools = harness.tools.map((tool) => tool.name)
  switch (change.operation) {
    case 'set-persona-prefix':
    case 'set-persona-suffix':
      return unless(
        !harness.personaOpening || PERSONA.test(normalize(change.text)),
        'not-a-persona-statement',
        'A persona opens with "You are", "The agent", "This agent" or "Act as", then 20 to 2,000 characters.',
      )
    case 'remove-memory':
      return among(change.text, harness.memories, 'memory', 'unknown-memory')
    case 'set-tool-order':
      return change.order
        .map((tool) => among(tool, [...tools, UNLISTED_TOOLS], 'tool', 'invalid-tool-order'))
        .find(Boolean)
    case 'set-tool-description':
      return among(change.tool, tools, 'tool', 'unknown-tool')
    case 'set-role-instructions': {
      const roles = harness.roles.map((role) => role.name)
      return among(change.role, roles, 'role', 'unknown-role')
    }
    case 'enable-row':
    case 'disable-row': {
      const rows = harness.rows.map((row) => row.id).filter((id) => ROW_ID.test(id) && !isProtectedRow(id))
      return among(change.text, rows, 'optional row', 'unknown-row')
    }
    case 'set-harness2-config': {
      const range = TUNABLE.get(change.key)
      if (!range) return among(change.key, [...TUNABLE.keys()], 'tunable setting', 'config-key-not-allowed')
      const { key, value } = change
      return unless(
        typeof value === 'number' && Number.isInteger(value) && value >= range.min && value <= range.max,
        'config-value-not-allowed',
        `${key} must be a whole number from ${range.min} to ${range.max}.`,
      )
    }
    default:
      return undefined
  }
}

function checkGrowth(edit: Edit, { edits }: Harness): Refusal {
  const size = (stack: readonly Edit[]) =>
    inForce(stack).reduce(
      (sum, each) => sum + (each.operation === 'remove-memory' ? 0 : each.content.length),
      0,
    )
  return unless(
    size([...edits, edit]) <= Math.max(MAX_GROWTH, size(edits)),
    'harness-too-large',
    `With this edit, all edits together would be over ${MAX_GROWTH} characters.`,
  )
}
