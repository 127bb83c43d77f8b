import { ROOT } from '../../core/protocol.ts'
import type { LiveEvent, RunEvent } from '../../events/run-event.ts'
import type { Screen } from '../screen.ts'
import { clipped, dim, indent, type Line, quote, wrap, yellow } from '../text.ts'
import { recordLines } from './event.ts'

const BAR_COLUMNS = 2

/** Shows a run as it goes. A terminal gets the root's text as it is written; a log gets the steps alone. */
export function liveView(screen: Screen) {
  /** The row that is still being written, and whether it is the model's text or its reasoning. */
  let open: { row: string; type: string } | undefined
  let reply = ''
  let shownLast = ''

  const rowOf = (row: string): Line => quote(row, open?.type === 'reasoning.delta' ? 'dim' : undefined)

  function closeRow() {
    screen.status()
    if (open?.row.trim()) screen.print(rowOf(open.row))
    open = undefined
  }

  function stream(type: string, text: string) {
    if (open?.type !== type) closeRow()
    if (type === 'text.delta') reply += text
    const rows = wrap(open ? open.row + text : text.trimStart(), screen.columns() - BAR_COLUMNS)
    open = { type, row: rows.pop() ?? '' }
    screen.status(rowOf(open.row))
    screen.printAll(rows.map(rowOf))
  }

  function onEvent(event: RunEvent | LiveEvent): void {
    const trace = 'trace' in event ? event.trace : undefined
    if (event.type === 'text.delta' || event.type === 'reasoning.delta') {
      if (trace === ROOT && screen.isTerminal) stream(event.type, event.text)
      return
    }
    closeRow()
    if (reply) [shownLast, reply] = [reply, '']
    const lines = linesOf(event)
    if (lines.length) screen.print(...indent(trace && trace !== ROOT && dim(`${trace} `), lines))
    screen.status([dim('working…')])
  }

  return { onEvent, end: closeRow, /** The last text that was streamed whole. */ shown: () => shownLast }
}

function linesOf(event: RunEvent | LiveEvent): Line[] {
  if ('seq' in event) return recordLines(event)
  if (event.type === 'model.retrying') {
    return [
      [yellow('↻ '), `Trying again in ${Math.ceil(event.wait / 1000)} s. `, clipped(event.message, 'dim')],
    ]
  }
  if (event.type === 'cycle.warned') return [[yellow('! '), clipped(event.message)]]
  if (event.type !== 'effect.awaited') return []
  const until = new Date(event.until).toLocaleTimeString()
  return [[yellow('… '), `An earlier ${event.name} may still land. Waiting until ${until}.`]]
}
