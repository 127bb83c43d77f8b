import picocolors from 'picocolors'
import { type Line, render } from './text.ts'

const ERASE_ROW = '\r\x1b[2K'

/** Standard output or standard error, which may or may not be a terminal. */
export interface Screen {
  isTerminal: boolean
  /** Aborted once the reader has had enough, as `head` does. That is no reason to abandon a run. */
  gone: AbortSignal
  columns(): number
  print(...lines: Line[]): void
  /** Shows one row below all else until the next call. Only a terminal shows it. */
  status(line?: Line): void
  /** Writes text as it is. */
  write(text: string): void
  /** Resolves once the reader has taken all that was written, or has gone. */
  flush(): Promise<void>
}

export function screenOf(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Screen {
  const write = stream.write.bind(stream)
  const isTerminal = !!stream.isTTY
  const redraws = isTerminal && env.TERM !== 'dumb'
  const colours = picocolors.createColors(redraws && !env.NO_COLOR)
  const columns = () => (isTerminal ? (stream.columns || 80) - 1 : Infinity)
  const draw = (line: Line) => render(line, columns(), (style, text) => colours[style](text))
  let status = ''

  const gone = new AbortController()
  stream.on('error', () => gone.abort())

  return {
    isTerminal,
    gone: gone.signal,
    columns,
    write,
    print(...lines) {
      write(`${status && ERASE_ROW}${lines.map((line) => `${draw(line)}\n`).join('')}${status}`)
    },
    status(line) {
      if (!redraws || !(line || status)) return
      status = line ? draw(line) : ''
      write(ERASE_ROW + status)
    },
    flush: () => new Promise((resolve) => write('', () => resolve())),
  }
}
