import { type Line, render, type Style } from './text.ts'

const COLOURS: Record<Style, number> = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 }

/** Standard output or standard error, which may or may not be a terminal. */
export interface Screen {
  isTerminal: boolean
  /** Aborted once the reader has had enough, as `head` does. That is no reason to abandon a run. */
  gone: AbortSignal
  columns(): number
  print(...lines: Line[]): void
  /** For lines without number: a call can take only so many arguments. */
  printAll(lines: Line[]): void
  /** Shows a few rows below all else, until the next call. Only a terminal shows them. */
  status(...lines: Line[]): void
  /** Writes text as it is. */
  write(text: string): void
  /** Resolves once the reader has taken all that was written, or has gone. */
  flush(): Promise<void>
}

export function screenOf(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Screen {
  const write = stream.write.bind(stream)
  const isTerminal = !!stream.isTTY
  const redraws = isTerminal && env.TERM !== 'dumb'
  const paint = (style: Style, text: string) =>
    redraws && !env.NO_COLOR ? `\x1b[${COLOURS[style]}m${text}\x1b[0m` : text
  const columns = () => (isTerminal ? (stream.columns || 80) - 1 : Infinity)
  const draw = (line: Line) => render(line, columns(), paint)

  let status: string[] = []
  const erased = () => status.map(() => '\r\x1b[2K').join('\x1b[A')

  function printAll(lines: Line[]): void {
    if (lines.length) write(erased() + [...lines.map(draw), status.join('\n')].join('\n'))
  }

  const gone = new AbortController()
  stream.on('error', () => gone.abort())

  return {
    isTerminal,
    gone: gone.signal,
    columns,
    write,
    print: (...lines) => printAll(lines),
    printAll,
    status(...lines) {
      if (!redraws || lines.length + status.length === 0) return
      const before = erased()
      status = lines.map(draw)
      write(before + status.join('\n'))
    },
    flush: () => new Promise((resolve) => write('', () => resolve())),
  }
}
