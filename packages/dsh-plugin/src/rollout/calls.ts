import type { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools'
import { programOf } from '../../../../src/improve/cycle/program.ts'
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
