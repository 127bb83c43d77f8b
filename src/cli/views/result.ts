import type { ApplicationRef } from '../../core/declaration.ts'
import type { Json } from '../../core/json.ts'
import type { RunStatus } from '../../core/lifecycle.ts'
import { ROOT } from '../../core/protocol.ts'
import type { Usage } from '../../core/state.ts'
import type { PendingItem, RunResult } from '../../runtime/result.ts'
import type { Spell } from '../invocation.ts'
import { bold, count, cyan, dim, grouped, type Line, quote, type Span, type Style, yellow } from '../text.ts'
import { failureLines } from './failure.ts'

const STATUS_STYLES: Partial<Record<string, Style>> = {
  completed: 'green',
  done: 'green',
  passed: 'green',
  adopted: 'green',
  failed: 'red',
  blocked: 'red',
  waiting: 'yellow',
  stopped: 'yellow',
  running: 'cyan',
  working: 'cyan',
}

/** The status of a run, a trace or a candidate, in its colour. */
export const statusSpan = (status: string): Span => ({ text: status, style: STATUS_STYLES[status] })

export const pretty = (value: Json) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2))

export const money = (cost: number) => (cost < 0.1 ? cost.toFixed(4) : cost.toFixed(2))

export function usageText({ modelCalls, toolCalls, inputTokens, outputTokens, cachedTokens, cost }: Usage) {
  return [
    count(modelCalls, 'model call'),
    toolCalls > 0 && count(toolCalls, 'tool call'),
    `${count(inputTokens, 'token')} in${cachedTokens ? ` (${grouped(cachedTokens)} cached)` : ''}, ${grouped(outputTokens)} out`,
    cost !== undefined && `cost ${money(cost)}`,
  ]
    .filter(Boolean)
    .join(' · ')
}

const HEADINGS = { approval: 'Approval needed', question: 'Question', outcome_unknown: 'Outcome unknown' }

export function pendingLines(item: PendingItem): Line[] {
  const { id, kind, name, input, trace, reason, expiresAt, operationId } = item
  const about = [
    id,
    trace !== ROOT && `trace ${trace}`,
    expiresAt && `expires ${new Date(expiresAt).toISOString()}`,
    kind === 'outcome_unknown' && `operation ${operationId}`,
  ]
  const subject = kind === 'question' ? [] : [': ', bold(name)]
  return [
    [yellow(HEADINGS[kind]), ...subject, dim(`  ${about.filter(Boolean).join(' · ')}`)],
    ...(kind === 'question' ? [] : [quote(pretty(input))]),
    ...(reason ? [quote(reason, kind === 'question' ? undefined : 'dim')] : []),
  ]
}

export const suggest = (command: string): Line => ['  ', cyan(command)]

function decisions(run: string, { id, kind }: PendingItem): string[][] {
  if (kind === 'question') return [['answer', run, id, 'TEXT']]
  if (kind === 'approval') return ['approve', 'deny'].map((verb) => [verb, run, id])
  return ['--done', '--not-done'].map((flag) => ['settle', run, id, flag])
}

const RESUMABLE: RunStatus[] = ['queued', 'waiting', 'stopped']

/** Why a run stands where it does, and the commands that move it on. */
export function nextSteps({ id, status, error, pending }: RunResult, spell: Spell): Line[] {
  const lines = error ? failureLines(error) : []
  for (const item of pending) {
    lines.push(...pendingLines(item), ...decisions(id, item).map((words) => suggest(spell(...words))))
  }
  if (RESUMABLE.includes(status))
    lines.push([pending.length ? 'Then go on with:' : 'Go on with:'], suggest(spell('resume', id)))
  if (status === 'running')
    lines.push(['Another process has it. Watch with:'], suggest(spell('events', id, '--follow')))
  return lines
}

export function statusLine({ id, status, usage }: RunResult): Line {
  return [bold(id), ' ', statusSpan(status), dim(` · ${usageText(usage)}`)]
}

export function aboutLine({ id, version }: ApplicationRef, models: string[]): Line {
  const named = [...new Set(models)].map((name) =>
    name.startsWith('pawl-scripted/') ? `${name} (a script, not a real model)` : name,
  )
  return [dim(`app ${id} ${version} · model ${named.join(', ')}`)]
}
