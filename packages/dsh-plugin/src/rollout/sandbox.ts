import { execFile } from 'node:child_process'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { readCall, SHELLS } from './calls.ts'
import { service } from './dsh.ts'

export interface Allowances {
  /** More tools that the user vouches for as free of side effects. */
  probeTools: string[]
  /** Whether shell commands may reach the network and other processes. */
  probeNetwork: boolean
}

export interface Sandbox {
  mode: 'read-only' | 'workspace-write'
  tools: ReadonlySet<string>
  offline: boolean
}

const READERS = ['read', 'read_image', 'glob', 'grep', 'skill', 'todo_write']
const WRITERS = ['write', 'edit', 'str_replace_editor']

/** dsh's sandbox guards only files. These namespaces keep `git push` or `kill` from reaching anything. */
const UNSHARE = ['--user', '--net', '--pid', '--fork', '--kill-child']

export function canGoOffline(): Promise<boolean> {
  return new Promise((resolve) => execFile('unshare', [...UNSHARE, 'true'], (error) => resolve(!error)))
}

/** A tool that changes things is allowed only where the service behind it enforces dsh's sandbox. */
export function allowedTools(ctx: Context, allowances: Allowances, offlineWorks: boolean): Set<string> {
  const confines = (name: 'fs' | 'shell') => service(ctx, name)?.sandboxMode !== undefined
  const shells = allowances.probeNetwork ? SHELLS : offlineWorks ? ['bash'] : []
  return new Set([
    ...READERS,
    ...(confines('fs') ? WRITERS : []),
    ...(confines('shell') ? shells : []),
    ...allowances.probeTools.filter((name) => ![...WRITERS, ...SHELLS].includes(name)),
  ])
}

/**
 * Keeps an agent from having effects. It still sees every tool, as the agent that it stands in for
 * did. `unavailable` hears of each call that only the confinement stopped.
 */
export function confine(scope: Context, agent: Agent, sandbox: Sandbox, unavailable: (tool: string) => void) {
  const session = agent.session as { append(type: string, data: object): unknown }
  session.append('sandbox/mode', { mode: sandbox.mode, source: 'delegation' })
  session.append('approval/policy', { policy: 'never', source: 'delegation' })

  scope.tools.guard(({ name }) => {
    if (sandbox.tools.has(name) || !scope.tools.get(name, agent)) return undefined
    unavailable(name)
    return `${name} is not available here`
  })
  scope.on('tools/result', (exec, result) => {
    if (exec.agent === agent && sandbox.mode === 'read-only' && readCall(exec, result).denied) {
      unavailable(exec.name)
    }
  })

  const bash = scope.tools.get('bash', agent)
  if (!bash || !sandbox.offline) return
  scope.tools.register({
    ...bash,
    execute(input, exec) {
      const { command } = input as { command: unknown }
      if (typeof command !== 'string') return bash.execute(input, exec)
      const offline = `unshare ${UNSHARE.join(' ')} bash -c '${command.replaceAll("'", "'\\''")}'`
      return bash.execute({ ...(input as object), command: offline }, exec)
    },
  })
}
