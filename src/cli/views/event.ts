import { textOf } from '../../core/json.ts'
import { PROTOCOL_TOOLS, type RuleResult, type TaskProgressRevision } from '../../core/protocol.ts'
import type { RunRecord } from '../../core/records.ts'
import { bold, clipped, cyan, dim, green, type Line, red, type Span, yellow } from '../text.ts'

/** What these tools do has records of its own, which say it better. */
const isProtocol = (tool: string) => (PROTOCOL_TOOLS as readonly string[]).includes(tool)

const MARKS: Record<RuleResult['verdict'], Span> = {
  pass: green('✓ '),
  fail: red('✗ '),
  error: yellow('! '),
  not_run: dim('· '),
}

/** One line for the rules that passed, and one for each that did not. */
export function verdictLines(results: RuleResult[]): Line[] {
  const passed = results.filter(({ verdict }) => verdict === 'pass').map(({ rule_id }) => rule_id)
  const others = results
    .filter(({ verdict }) => verdict !== 'pass')
    .map(({ verdict, rule_id, reason = 'not run' }) => [MARKS[verdict], rule_id, ' ', clipped(reason, 'dim')])
  return passed.length ? [[MARKS.pass, clipped(passed.join(', '))], ...others] : others
}

export function progressLine({ revision, phase, work_items: items = [] }: TaskProgressRevision): Line {
  const done = items.length ? ` (${items.filter((item) => item.done).length} of ${items.length} done)` : ''
  return [dim(`progress ${revision} `), clipped(phase + done)]
}

/** What a record means to someone watching. Most mean nothing, and give no line. */
export function recordLines(record: RunRecord): Line[] {
  switch (record.type) {
    case 'model.replied':
      return record.content.flatMap((part) =>
        part.type === 'tool-call' && !isProtocol(part.toolName)
          ? [[cyan('→ '), bold(part.toolName), ' ', clipped(JSON.stringify(part.input), 'dim')]]
          : [],
      )
    case 'tool.finished': {
      const { name, outcome } = record
      if (!outcome.ok) return [[red('← '), name, ' failed: ', clipped(outcome.message, 'red')]]
      return isProtocol(name) ? [] : [[cyan('← '), name, ' ', clipped(textOf(outcome.value), 'dim')]]
    }
    case 'effect.found':
      return [[cyan('← '), record.name, dim(' had already happened, and is not repeated')]]
    case 'model.discarded':
      return [[yellow('↻ '), `The reply was discarded (${record.reason}).`]]
    case 'progress.revised':
      return [progressLine(record.progress)]
    case 'task.delegated':
      return record.children.map(({ trace, role, contract }) => [
        cyan('↳ '),
        bold(`${trace} ${role} `),
        clipped(contract.objective, 'dim'),
      ])
    case 'review.decided':
      return [
        [
          cyan('↲ '),
          `${record.child}: ${record.review.decision} `,
          clipped(record.review.notes ?? '', 'dim'),
        ],
      ]
    case 'candidate.validated':
      return verdictLines(record.validation.results).map((line) => [
        line[0],
        dim(`${record.validation.candidate} `),
        ...line.slice(1),
      ])
    case 'repair.requested':
      return [[yellow('↻ '), 'Sent back for repair.']]
    case 'candidate.adopted':
      return record.operation ? [[MARKS.pass, dim(`${record.candidate} `), 'adopted']] : []
    case 'context.compacted':
      return [[yellow('↻ '), 'Earlier messages were summarised to fit the context.']]
    case 'harness.patched':
      return [[yellow('↻ '), 'The harness was patched for the rest of this run.']]
    case 'trace.failed':
      return [[MARKS.fail, clipped(record.error.message)]]
    default:
      return []
  }
}
