import type { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools'
import { textIn } from './dsh.ts'

export const SHELLS = ['bash', 'pwsh']

interface ShellValue {
  kind?: string
  exitCode?: number | null
  sandbox?: { denied?: boolean }
}

interface Call {
  operation: string
  failure?: { code: string; message: string }
  /** Whether the file sandbox stopped it. */
  denied: boolean
}

/** Commands that succeed without doing the work, so that their success is no sign of recovery. */
const INCIDENTAL = new Set(['cd', 'echo', 'printf', 'export', 'set', 'true', ':', 'exit'])
const WRAPPER = /^(\w+=.*|-.*|\d+[smh]?|env|time|timeout|nice|sudo|exec|command)$/

/** The program that a command line's exit status speaks for: the last one in its closing `&&` chain. */
export function programOf(command: string): string {
  const bare = command.replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\\\n/gs, '').replace(/[(){}]/g, ' ')
  // A command that is sent to the background gives no status at all.
  const waited = bare.replace(/(?<![&>|])&(?![&>])/g, '; true;')
  const chain = waited.split(/[;|\n]/).findLast((part) => part.trim()) ?? ''
  const programs = chain.split('&&').map((part) => {
    const word = part.split(/\s+/).find((each) => each && !WRAPPER.test(each)) ?? ''
    return word.slice(word.lastIndexOf('/') + 1)
  })
  return programs.findLast((program) => !INCIDENTAL.has(program)) ?? programs[0] ?? ''
}

/** dsh reports a command that exits with an error as a successful call. Here it is a failure. */
export function readCall(exec: ToolExecution, result: ToolExecutionResult): Call {
  const command = SHELLS.includes(exec.name) && (exec.arguments as { command?: unknown } | null)?.command
  const operation = typeof command === 'string' ? `${exec.name}:${programOf(command)}` : exec.name
  if (result.isError) {
    const code = result.error.info?.code ?? result.error.info?.name ?? 'unknown'
    return {
      operation,
      failure: { code, message: result.error.message },
      denied: code === 'FS_SANDBOX_DENIED',
    }
  }
  const { kind, exitCode = 0, sandbox }: ShellValue = command ? Object(result.value) : {}
  const denied = sandbox?.denied === true
  if (kind === 'background') return { operation: exec.name, denied }
  if (exitCode === 0) return { operation, denied }
  // A program gives its reason last.
  const message = textIn(result.content).slice(-400)
  return { operation, failure: { code: exitCode === null ? 'KILLED' : `EXIT_${exitCode}`, message }, denied }
}
