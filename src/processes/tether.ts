import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Socket } from 'node:net'

/**
 * Runs a shell script when the returned function is called, or else when this process ends, by SIGKILL
 * too. The script waits on a pipe of which we hold the only other end.
 */
export function tether(script: string, argument: string): () => Promise<void> {
  const watcher = spawn('/bin/sh', ['-c', `read _; ${script}`, 'pawl-tether', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: '/usr/bin:/bin' },
    cwd: '/',
    detached: true,
  })
  const done = once(watcher, 'exit').catch(() => {})
  watcher.unref()
  ;(watcher.stdin as Socket).unref()
  return async () => {
    watcher.ref()
    watcher.stdin.destroy()
    await done
  }
}

/**
 * Sees to it that a detached child's process group ends with the child, or with us. The returned function
 * ends it now.
 */
export function tetherGroup(child: ChildProcess): () => Promise<void> {
  if (child.pid === undefined) return async () => {}
  const release = tether('kill -s KILL -- "-$1"', String(child.pid))
  child.once('exit', release)
  return async () => {
    await release()
    child.kill('SIGKILL')
  }
}
