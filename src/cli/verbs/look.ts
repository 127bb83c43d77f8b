import { replyText } from '../../core/messages.ts'
import type { RunEvent } from '../../events/run-event.ts'
import type { RunFilter, RunView } from '../../runtime/views.ts'
import { type Answer, jsonLine } from '../answer.ts'
import type { Invocation } from '../invocation.ts'
import { bold, clipped, count, dim, type Line, quote, yellow } from '../text.ts'
import { recordLines } from '../views/event.ts'
import { aboutLine, nextSteps, pretty, statusLine, statusSpan } from '../views/result.ts'
import { table } from '../views/table.ts'
import { treeLines } from '../views/tree.ts'

const PAGE = 50

/** A program is never given part of a list unless it asks for one. */
export async function list(cli: Invocation, filter: RunFilter): Promise<Answer> {
  const { limit = cli.json ? Number.MAX_SAFE_INTEGER : PAGE } = filter
  const runs = cli.hasStore() ? await (await cli.open()).list({ ...filter, limit }) : []
  const last = runs.at(-1)
  const none = cli.hasStore()
    ? 'There are no runs.'
    : `There are no runs, and no store at ${cli.settings().store}.`
  if (!last) return { json: runs, notes: cli.json ? [] : [[none]] }
  const rows = runs.map(({ id, status, app, updatedAt, task }) => [
    bold(id),
    statusSpan(status),
    app,
    dim(localTime(updatedAt).slice(0, 16)),
    clipped(task),
  ])
  return {
    json: runs,
    lines: table([['RUN', 'STATUS', 'APP', 'UPDATED', 'TASK'].map(dim), ...rows]),
    notes: runs.length === limit ? [[dim(`For older runs, add --before ${last.id}`)]] : [],
  }
}

export async function show(cli: Invocation, id: string): Promise<Answer> {
  const view = await (await cli.openFor(id)).show(id)
  if (cli.json) return { json: view }
  const sections: Line[][] = [
    [statusLine(view), aboutLine(view.app, view.models), ...projectionLines(view)],
    treeLines(view),
    view.status === 'completed' ? [[bold('Output')], quote(pretty(view.output))] : [],
    nextSteps(view, cli.spell),
  ]
  return { lines: sections.flatMap((lines) => (lines.length ? [[], ...lines] : [])).slice(1) }
}

function projectionLines({ projection }: RunView): Line[] {
  if (!projection) return []
  const { lag, error = '' } = projection
  return [
    lag
      ? [yellow(`projection lags by ${count(lag, 'event')} `), clipped(error)]
      : [dim('projection up to date')],
  ]
}

export async function events(
  cli: Invocation,
  id: string,
  flags: { follow?: boolean; after?: number },
): Promise<Answer> {
  const all: RunEvent[] = []
  for await (const event of (await cli.openFor(id)).events(id, { ...flags, signal: cli.out.gone })) {
    if (!cli.json) cli.out.print(...eventLines(event))
    else if (flags.follow) cli.out.write(jsonLine(event))
    else all.push(event)
  }
  return flags.follow ? {} : { json: all }
}

function eventLines(event: RunEvent): Line[] {
  const place = `${String(event.seq).padStart(4)} ${localTime(event.at).slice(11, 19)} `
  const type = `${event.type.padEnd(20)} `
  const [first = [clipped(gistOf(event))], ...rest] = recordLines(event)
  return [
    [dim(place), type, 'trace' in event && dim(`${event.trace} `), ...first],
    ...rest.map((line) => [' '.repeat(place.length + type.length), ...line]),
  ]
}

function gistOf(event: RunEvent): string {
  if (event.type === 'model.replied') return replyText(event.content)
  if (event.type === 'turn.started') return event.contract.objective
  if (event.type === 'pending.resolved') return `${event.pending} ${event.decision} by ${event.by}`
  if (event.type === 'pending.opened') return event.kind
  if ('error' in event) return event.error?.message ?? ''
  return 'name' in event ? event.name : ''
}

/** As `2027-01-31 09:30:00`. Loading `Intl` for this would slow every start. */
const localTime = (at: number) =>
  new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().replace('T', ' ')
