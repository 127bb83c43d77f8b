import { tmpdir } from 'node:os'
import { isAbsolute, join, resolve, sep } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { readCall, SHELLS } from './calls.ts'
import { service } from './dsh.ts'
import { liesIn, realPath, sharedFolders } from './reach.ts'
import { type Isolate, isolation } from './shell.ts'

/** What the user grants to probes and rollouts, beyond what is safe anywhere. */
export interface Allowances {
  /** Tools that the user vouches for as free of side effects. */
  probeTools: string[]
  /** Folders to read. */
  probeFolders: string[]
  /** Shell commands get dsh's own sandbox alone. */
  probeNetwork: boolean
}

export interface Sandbox {
  /** The tools that may run. */
  tools: ReadonlySet<string>
  /** The folders that may be read, beside the agent's own. */
  readable: readonly string[]
  isolate: Isolate | undefined
}

export type Mode = 'read-only' | 'workspace-write'

const READERS = ['read', 'read_image', 'glob', 'grep', 'skill', 'todo_write']
const WRITERS = ['write', 'edit', 'str_replace_editor']

/** The tools whose results depend on the agent's own folder. */
export const LOCAL_TOOLS = [...READERS, ...WRITERS, ...SHELLS]

/** A tool that changes things is allowed only where the service behind it enforces dsh's sandbox. */
export function sandboxFor(ctx: Context, allowances: Allowances, workspace: string | undefined): Sandbox {
  const { probeTools, probeFolders, probeNetwork } = allowances
  const confines = (name: 'fs' | 'shell') => service(ctx, name)?.sandboxMode !== undefined
  const isolate = probeNetwork ? undefined : isolation(ctx)
  const shells = probeNetwork ? SHELLS : isolate ? ['bash'] : []
  const tools = new Set([
    ...READERS,
    ...(confines('fs') ? WRITERS : []),
    ...(confines('shell') ? shells : []),
    ...probeTools.filter((name) => !LOCAL_TOOLS.includes(name)),
  ])
  return { tools, readable: readableWith(probeFolders, workspace), isolate }
}

/** The workspace itself is among them, as a copy links to its dependencies. */
export function readableWith(probeFolders: string[], workspace: string | undefined): string[] {
  return [...sharedFolders(), ...[...probeFolders, workspace ?? []].flat().map((folder) => resolve(folder))]
}

/**
 * Keeps an agent from having effects. It still sees every tool, as the agent that it stands in for
 * did. `unavailable` hears of each call that only the confinement stopped.
 */
export function confine(
  scope: Context,
  agent: Agent,
  { mode, tools, readable, isolate }: Sandbox & { mode: Mode },
  unavailable: (tool: string) => void,
): void {
  const session = agent.session as { append(type: string, data: object): unknown }
  session.append('sandbox/mode', { mode, source: 'delegation' })
  session.append('approval/policy', { policy: 'never', source: 'delegation' })
  const cwd = agent.session.header.cwd ?? process.cwd()

  function outOfReach(name: string, input: unknown): boolean {
    return (
      LOCAL_TOOLS.includes(name) &&
      filesNamed(input, cwd).some((file) => !isSpill(file) && !liesIn([cwd, ...readable], file))
    )
  }
  scope.tools.guard(({ name, arguments: input }) => {
    if (!scope.tools.get(name, agent) || (tools.has(name) && !outOfReach(name, input))) return undefined
    unavailable(name)
    return `${name} is not available here`
  })
  scope.on('tools/result', (exec, result) => {
    if (exec.agent === agent && mode === 'read-only' && readCall(exec, result).denied) unavailable(exec.name)
  })

  const bash = scope.tools.get('bash', agent)
  if (!bash || !isolate) return
  scope.tools.register({
    ...bash,
    execute(input, exec) {
      const { command } = input as { command: unknown }
      if (typeof command !== 'string') return bash.execute(input, exec)
      return bash.execute({ ...(input as object), command: isolate(command, cwd, readable) }, exec)
    },
  })
}

/** The files that a call may mean. After a link, `..` leads one way for `read` and another for `grep`. */
function filesNamed(input: unknown, cwd: string): string[] {
  const { file_path, path } = Object(input)
  return [file_path, path]
    .filter((given) => typeof given === 'string')
    .flatMap((given) => [resolve(cwd, given), isAbsolute(given) ? given : cwd + sep + given])
    .flatMap((file) => realPath(file) ?? [])
}

/** dsh keeps long results in temporary folders of its own, and tells the agent to read them there. */
function isSpill(file: string): boolean {
  return ['dsh-spill-', 'dsh-subprocess-'].some((name) =>
    file.startsWith(join(realPath(tmpdir()) ?? '', name)),
  )
}
