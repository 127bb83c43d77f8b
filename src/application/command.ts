import { PawlError } from '../core/errors.ts'
import { clip, MAX_BYTES } from '../core/json.ts'
import { KEY_VARIABLES } from '../models/secrets.ts'

/** With the server's token, a tool could approve its own calls. */
const WITHHELD = Object.fromEntries([...KEY_VARIABLES, 'PAWL_TOKEN'].map((name) => [name, undefined]))

export interface CommandOptions {
  /** The app's folder. */
  cwd: string
  input: string
  signal: AbortSignal
  env?: Record<string, string | undefined>
}

/** Runs a program with no shell and none of Pawl's own keys. An abort ends its whole process tree. */
export async function runCommand(command: readonly string[], { cwd, input, signal, env }: CommandOptions) {
  const [program = '', ...args] = command
  const { execa } = await import('execa')
  signal.throwIfAborted()
  const child = execa(program, args, {
    cwd,
    input,
    env: { ...WITHHELD, ...env },
    preferLocal: true,
    detached: true,
    reject: false,
    maxBuffer: MAX_BYTES['tool result'] + 1,
  })
  const killTree = () => {
    try {
      process.kill(-(child.pid as number), 'SIGKILL')
    } catch {
      child.kill('SIGKILL')
    }
  }
  signal.addEventListener('abort', killTree)
  const result = await child
  signal.removeEventListener('abort', killTree)

  if (result.isMaxBuffer) {
    const limit = MAX_BYTES['tool result'] / 2 ** 20
    throw new PawlError(
      'command_killed',
      `${program} was ended, as its output is over the limit of ${limit} MB.`,
    )
  }
  if (result.signal) throw new PawlError('command_killed', `${program} was ended by ${result.signal}.`)
  if (result.exitCode === undefined) {
    throw new PawlError('refused', `${program} could not be started: ${result.originalMessage}`)
  }
  const said = [result.stderr, result.stdout].filter(Boolean).map((text) => clip(text, 4000))
  const failure = result.exitCode
    ? [`${program} exited with ${result.exitCode}.`, ...said].join('\n')
    : undefined
  return { stdout: result.stdout, exitCode: result.exitCode, failure }
}
