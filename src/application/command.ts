import type { Readable } from 'node:stream'
import { bytesOf } from '../core/bytes.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { clip } from '../core/json.ts'
import { KEY_VARIABLES } from '../models/secrets.ts'

/** With the server's token, a tool could approve its own calls. */
const WITHHELD = Object.fromEntries([...KEY_VARIABLES, 'PAWL_TOKEN'].map((name) => [name, undefined]))

const MOST_SHOWN = 4000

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
    // It would copy all the output several times over, to word an error.
    buffer: false,
  })
  const killTree = () => {
    try {
      process.kill(-(child.pid as number), 'SIGKILL')
    } catch {
      child.kill('SIGKILL')
    }
  }
  signal.addEventListener('abort', killTree)
  const reading = bytesOf(child.stdout, 'tool result')
  reading.catch(killTree)
  const [complaint, result] = await Promise.all([startOf(child.stderr), child])
  signal.removeEventListener('abort', killTree)

  const output = await reading.catch((cause) => {
    throw new PawlError('command_killed', `${program} was ended. ${messageOf(cause)}`, { cause })
  })
  const stdout = output.toString().replace(/\r?\n$/, '')
  if (result.signal) throw new PawlError('command_killed', `${program} was ended by ${result.signal}.`)
  if (result.exitCode === undefined) {
    throw new PawlError('refused', `${program} could not be started: ${result.originalMessage}`)
  }
  const said = [complaint.trimEnd(), stdout].filter(Boolean).map((text) => clip(text, MOST_SHOWN))
  const failure = result.exitCode
    ? [`${program} exited with ${result.exitCode}.`, ...said].join('\n')
    : undefined
  return { stdout, exitCode: result.exitCode, failure }
}

/** The rest is read and dropped, so a program may log as much as it likes. */
async function startOf(stream: Readable): Promise<string> {
  let text = ''
  for await (const chunk of stream.setEncoding('utf8')) if (text.length <= MOST_SHOWN) text += chunk
  return text
}
