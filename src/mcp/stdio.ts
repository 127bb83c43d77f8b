import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Socket } from 'node:net'
import { delimiter, dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client'
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio'
import { tetherGroup } from '../processes/tether.ts'
import { LONGEST_MESSAGE, TOO_LONG } from './results.ts'

/** How long a server has to leave by itself, once its input is closed, and again after SIGTERM. */
const GRACE = 1000
const LAST_WORDS = 1000

/**
 * The client's own stdio transport signals only the process that it spawned, so a server behind `npx` or a
 * script outlives it. This one gives the server a process group, and ends the group.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void
  onerror?: (error: Error) => void
  onmessage?: (message: JSONRPCMessage) => void
  /** The end of what the server wrote to stderr, or why we ended it. */
  lastWords = ''

  readonly #child: ChildProcessWithoutNullStreams
  readonly #spawned: Promise<unknown>
  readonly #closed: Promise<unknown>
  readonly #kill: () => Promise<void>

  constructor([program = '', ...args]: readonly string[], cwd: string, given: Record<string, string>) {
    const env = { ...getDefaultEnvironment(), ...given }
    const PATH = [...localPrograms(cwd), env.PATH].join(delimiter)
    const child = spawn(program, args, { cwd, env: { ...env, PATH }, detached: true })
    this.#child = child
    this.#kill = tetherGroup(child)
    this.#spawned = once(child, 'spawn')
    this.#closed = new Promise((resolve) => child.once('close', resolve)).then(() => this.onclose?.())
    // A write to a dead server fails the call through `close`.
    child.stdin.on('error', () => {})
    child.stderr.setEncoding('utf8').on('data', (text) => {
      this.lastWords = (this.lastWords + text).slice(-LAST_WORDS)
    })
    // An idle server must not keep a program from ending. A call in flight has a timer that does.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket).unref()
  }

  async start(): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: LONGEST_MESSAGE })
    this.#child.stdout.on('data', (chunk) => {
      try {
        buffer.append(chunk)
      } catch {
        this.lastWords = TOO_LONG
        this.#child.stdout.destroy()
        return void this.#kill()
      }
      while (this.#deliver(buffer));
    })
    await this.#spawned
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin.write(serializeMessage(message))
  }

  /** In the protocol's order: close its input, then SIGTERM, then SIGKILL. */
  async close(): Promise<void> {
    this.#child.stdin.end()
    if (!(await this.#leaves())) {
      try {
        process.kill(-(this.#child.pid as number), 'SIGTERM')
      } catch {
        // The group has just ended.
      }
      await this.#leaves()
    }
    await this.#kill()
  }

  #leaves(): Promise<boolean> {
    const left = new AbortController()
    return Promise.race([this.#closed.then(() => true), sleep(GRACE, false, left)]).finally(() =>
      left.abort(),
    )
  }

  #deliver(buffer: ReadBuffer): boolean {
    try {
      const message = buffer.readMessage()
      if (!message) return false
      this.onmessage?.(message)
    } catch (error) {
      // Servers do log JSON to stdout.
      this.onerror?.(error as Error)
    }
    return true
  }
}

function localPrograms(folder: string): string[] {
  const above = dirname(folder) === folder ? [] : localPrograms(dirname(folder))
  return [join(folder, 'node_modules', '.bin'), ...above]
}
