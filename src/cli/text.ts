import { clip } from '../core/json.ts'

// Views never write to a terminal. They describe lines, and `render` escapes every span of them, so no view
// can let through a control character or a line break that a model, a tool or a user put in its text.

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

interface Styled {
  text: string
  style?: Style
  /** For a line's last span. `clip` cuts it at the screen's edge; `wrap` repeats the earlier spans on each row. */
  overflow?: 'clip' | 'wrap'
}

export type Span = Styled | string | false | undefined
export type Line = readonly Span[]

const styled =
  (style: Style) =>
  (text: string): Styled => ({ text, style })

export const bold = styled('bold')
export const dim = styled('dim')
export const red = styled('red')
export const green = styled('green')
export const yellow = styled('yellow')
export const cyan = styled('cyan')

export const clipped = (text: string, style?: Style): Styled => ({ text, style, overflow: 'clip' })

/** Someone else's text, whole, behind a bar that marks each of its rows. */
export const quote = (text: string, style?: Style): Line => [dim('│ '), { text, style, overflow: 'wrap' }]

export const indent = (prefix: Span, lines: Line[]): Line[] => lines.map((line) => [prefix, ...line])

export const splitLines = (text: string) => text.replaceAll('\t', '  ').split(/\r?\n/)

/** `toLocaleString` would do, but loading `Intl` would slow every start. */
export const grouped = (n: number) => String(n).replace(/\B(?=(\d{3})+$)/g, ',')

export const count = (n: number, noun: string) => `${grouped(n)} ${noun}${n === 1 ? '' : 's'}`

/** Controls, separators and invisible formatting, but for the two joiners that scripts and emoji need. */
const UNSAFE = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu

/** Spells characters as JSON does, so that JSON text keeps its meaning. */
export const asEscapes = (text: string) =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

export const escapeUnsafe = (text: string) => text.replace(UNSAFE, asEscapes)

/** Never too few columns: whatever a terminal may draw wide counts as two. */
const columnsOf = (character: string) => (/[\0-\u10ff\u2010-\u21ff\u2500-\u259f]/.test(character) ? 1 : 2)

/** The length of the longest start of `text` that fits. It holds at least one character. */
function fitting(text: string, columns: number): number {
  let length = 0
  for (const character of text) {
    columns -= columnsOf(character)
    if (columns < 0 && length > 0) break
    length += character.length
  }
  return length
}

/** Escaped rows that fit, broken after a space where there is one. Joined, a line's rows are that line. */
export function wrap(text: string, columns: number): string[] {
  return splitLines(text).flatMap((line) => {
    const rows: string[] = []
    let rest = escapeUnsafe(line)
    for (let length = fitting(rest, columns); length < rest.length; length = fitting(rest, columns)) {
      const end = rest.slice(0, length).lastIndexOf(' ') + 1 || length
      rows.push(rest.slice(0, end))
      rest = rest.slice(end)
    }
    return [...rows, rest]
  })
}

const CLIPPED_LENGTH = 200

function cut(text: string, columns: number): string {
  const line = escapeUnsafe(clip(text, CLIPPED_LENGTH).replace(/\s+/g, ' '))
  return fitting(line, columns) === line.length ? line : `${line.slice(0, fitting(line, columns - 1))}…`
}

export function render(line: Line, columns: number, paint: (style: Style, text: string) => string): string {
  let lead = ''
  for (const span of line) {
    if (!span) continue
    const { text, style, overflow }: Styled = typeof span === 'string' ? { text: span } : span
    const draw = (row: string) => lead + (style ? paint(style, row) : row)
    if (overflow === 'wrap') return wrap(text, columns).map(draw).join('\n')
    const shown = overflow ? cut(text, columns) : escapeUnsafe(text)
    lead = draw(shown)
    for (const character of shown) columns -= columnsOf(character)
  }
  return lead
}
