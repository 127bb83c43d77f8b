import { clip, type Json, textOf } from '../core/json.ts'
import type { ReplyPart } from '../core/messages.ts'
import { PROTOCOL_TOOLS } from '../core/protocol.ts'
import type { Decision, Entry, PendingKind, RecordOf } from '../core/records.ts'

/** An entry in a few plain words. */
export interface Wording {
  title: string
  text?: string
  tone?: 'model' | 'good' | 'bad' | 'wait' | 'effect' | 'quiet'
}

const PREVIEW = 400

const WAITS: Record<PendingKind, string> = {
  approval: 'Needs approval',
  question: 'Asks a person',
  outcome_unknown: 'Outcome unknown',
}

const DISCARDED: Record<RecordOf<'model.discarded'>['reason'], string> = {
  length: 'It was cut off.',
  empty: 'It was empty.',
  refused: 'The model refused.',
}

export function wordingOf(entry: Entry): Wording {
  const { text, ...wording } = aboutWork(entry) ?? aboutChecks(entry) ?? aboutRun(entry)
  return text ? { ...wording, text: clip(text, PREVIEW) } : wording
}

function aboutWork(entry: Entry): Wording | undefined {
  switch (entry.type) {
    case 'turn.started':
      return { title: entry.turn ? 'Follow-up' : 'Task', text: entry.contract.objective }
    case 'context.provided':
      return { title: 'Context given', text: entry.text, tone: 'quiet' }
    case 'context.compacted':
      return { title: 'Sums up its history', text: entry.summary, tone: 'model' }
    case 'context.overflowed':
      return { title: "The request did not fit the model's window", tone: 'wait' }
    case 'model.replied':
      return aboutReply(entry.content)
    case 'model.discarded':
      return { title: 'Reply discarded', text: DISCARDED[entry.reason], tone: 'bad' }
    case 'tool.finished': {
      const { name, outcome } = entry
      if (outcome.ok && isBookkeeping(name)) return { title: `${name} returned`, tone: 'quiet' }
      if (outcome.ok) return { title: `${name} returned`, text: gist(outcome.value) }
      return { title: `${name} failed`, text: outcome.message, tone: 'bad' }
    }
    case 'effect.started':
      return { title: `${entry.name} begins`, text: `Operation ${entry.operation}`, tone: 'effect' }
    case 'effect.found':
      return { title: `${entry.name} was found done`, text: textOf(entry.result), tone: 'effect' }
    case 'effect.withdrawn':
      return { title: 'Effect not performed', tone: 'quiet' }
    case 'pending.opened':
      return { title: WAITS[entry.kind], text: entry.reason, tone: 'wait' }
    case 'pending.resolved':
      return { title: `${entry.name}: ${decisionText(entry, entry.by)}`, text: detailOf(entry), tone: 'wait' }
    case 'task.delegated': {
      const text = entry.children.map(({ trace, contract }) => `${trace}: ${contract.objective}`).join('\n')
      return { title: 'Delegated', text }
    }
    case 'review.decided':
      return { title: `Review of ${entry.child}: ${entry.review.decision}`, text: entry.review.notes }
    case 'progress.revised':
      return { title: `Progress, revision ${entry.progress.revision}`, text: entry.progress.phase }
    case 'trace.failed':
      return { title: 'Trace failed', text: entry.error.message, tone: 'bad' }
    default:
      return undefined
  }
}

/** What a call to one of these does is told by the step that follows it. */
const isBookkeeping = (tool: string) =>
  tool !== 'read_artifact' && (PROTOCOL_TOOLS as readonly string[]).includes(tool)

/** A value with the punctuation of its outer level left out. */
function gist(value: Json): string {
  if (Array.isArray(value)) return value.map(textOf).join(' · ')
  if (typeof value !== 'object' || !value) return textOf(value)
  return Object.entries(value)
    .map(([key, field = null]) => `${key}: ${textOf(field)}`)
    .join(' · ')
}

function aboutReply(content: ReplyPart[]): Wording {
  const calls = content.filter((part) => part.type === 'tool-call')
  const said = content.flatMap((part) => (part.type === 'text' ? part.text : []))
  const inputs = calls.flatMap(({ toolName, input }) => (isBookkeeping(toolName) ? [] : gist(input as Json)))
  const text = [...said, ...inputs].join('\n').replace(/\n{2,}/g, '\n')
  const names = [...new Set(calls.map(({ toolName }) => toolName))].join(', ')
  return { title: names ? clip(`Calls ${names}`, PREVIEW) : 'Answers', text, tone: 'model' }
}

export function decisionText({ decision }: Decision, by: string): string {
  if (decision === 'expired') return 'approval expired'
  const settled = decision === 'done' || decision === 'not_done'
  return `${settled ? `settled as ${decision.replace('_', ' ')}` : decision} by ${by}`
}

function detailOf(decision: Decision): string | undefined {
  if (decision.decision === 'answered') return decision.answer
  if (decision.decision === 'denied') return decision.reason
  if (decision.decision === 'done') return decision.result === null ? undefined : textOf(decision.result)
  const edited = decision.decision === 'approved' ? decision.input : undefined
  return edited === undefined ? undefined : `With other arguments: ${textOf(edited)}`
}

function aboutChecks(entry: Entry): Wording | undefined {
  switch (entry.type) {
    case 'candidate.submitted':
      return {
        title: `Candidate ${entry.ref.handle} saved`,
        text: entry.changes?.map(({ path }) => path).join(' · '),
        tone: 'quiet',
      }
    case 'report.submitted':
      return { title: `Reports ${entry.report.selected}`, text: entry.report.summary, tone: 'quiet' }
    case 'judge.replied':
      return { title: `Judges the rule ${entry.rule_id}`, tone: 'model' }
    case 'candidate.validated': {
      const { candidate, passed, results } = entry.validation
      if (passed) return { title: `${candidate} passed every rule`, tone: 'good' }
      const failed = results.filter(({ verdict }) => verdict === 'fail' || verdict === 'error')
      const text = failed.map(({ rule_id, reason = '' }) => `${rule_id}: ${reason}`).join('\n')
      return { title: `${candidate} failed`, text, tone: 'bad' }
    }
    case 'report.validated':
      return { title: entry.passed ? 'Report passed' : 'Report refused', tone: 'quiet' }
    case 'answer.refused':
      return { title: 'Answer refused', text: entry.reason, tone: 'bad' }
    case 'repair.requested':
      return { title: 'Sent back for repair', tone: 'quiet' }
    case 'adoption.requested':
      return { title: `${entry.candidate} is to be adopted`, tone: 'quiet' }
    case 'candidate.adopted':
      return { title: `${entry.candidate} adopted`, text: gist(entry.result ?? ''), tone: 'good' }
    default:
      return undefined
  }
}

function aboutRun(entry: Entry): Wording {
  switch (entry.type) {
    case 'run.completed':
      return { title: 'Completed', tone: 'good' }
    case 'run.failed':
      return { title: 'Failed', text: entry.error.message, tone: 'bad' }
    case 'run.stopped':
      return { title: 'Stopped', text: entry.error?.message, tone: entry.error ? 'bad' : 'quiet' }
    case 'run.claimed':
      return { title: 'Running', tone: 'quiet' }
    case 'run.rewound':
      return { title: `Rewound to step ${entry.to}`, tone: 'wait' }
    case 'run.copied':
      return { title: `${entry.how === 'fork' ? 'Forked' : 'Imported'} from ${entry.from}` }
    case 'harness.patched': {
      const text = entry.edits.map(({ operation, content }) => `${operation}: ${content}`).join('\n')
      return { title: 'Harness edited, for this run only', text, tone: 'wait' }
    }
    case 'run.limited':
      return { title: 'Limits set', text: JSON.stringify(entry.limits), tone: 'quiet' }
    default: {
      const words = entry.type.replace('run.', '').replace('.', ' ')
      return { title: words.replace(/^./, (letter) => letter.toUpperCase()), tone: 'quiet' }
    }
  }
}
