import { spawnSync } from 'node:child_process'
import { accessSync, constants, existsSync, readFileSync, realpathSync } from 'node:fs'
import { basename } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { service } from './dsh.ts'
import { sharedFolders } from './reach.ts'

/** Rewrites a command so that it can touch `cwd`, read these folders, and reach nothing else. */
export type Isolate = (command: string, cwd: string, readable: readonly string[]) => string

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`

/**
 * dsh's sandbox guards only writes to files, and would let `git push`, `docker rm` or `kill` through. So inside
 * it we start its runner once more, with less. Undefined where that does not work.
 */
export function isolation(ctx: Context): Isolate | undefined {
  const confined = (command: string) =>
    service(ctx, 'sandbox')?.confine(['bash', '-c', command], { mode: 'read-only', workspaceRoot: '/usr' })
      .argv ?? []
  try {
    const [runner = ''] = confined('true')
    const wrapper = WRAPPERS[basename(runner)]
    if (!wrapper || (wrapper === landlock && reachesSocket())) return undefined
    const isolate: Isolate = (command, cwd, readable) => {
      const folders = [...new Set(readable)].filter((folder) => existsSync(folder))
      return [...wrapper(runner, cwd, folders), 'bash', '-c', command].map(quote).join(' ')
    }
    const [, ...trial] = confined(isolate('true', '/usr', sharedFolders()))
    return spawnSync(runner, trial, { cwd: '/usr', timeout: 10_000 }).status === 0 ? isolate : undefined
  } catch {
    return undefined
  }
}

type Wrapper = (runner: string, cwd: string, readable: string[]) => string[]

const bubblewrap: Wrapper = (runner, cwd, readable) => [
  ...[runner, '--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--dev', '/dev', '--tmpfs', '/tmp'],
  // The kernel mounts no new /proc under dsh's, which is partly covered.
  ...['--ro-bind', '/proc', '/proc'],
  ...mountPoints(readable).flatMap((folder) => ['--ro-bind-try', folder, folder]),
  ...['--bind', cwd, cwd, '--remount-ro', '/', '--'],
]

/** A folder is shown where it is named and where it really is. One inside another comes with that. */
function mountPoints(folders: string[]): string[] {
  const all = [...new Set(folders.flatMap((folder) => [folder, realpathSync(folder)]))]
  return all.filter((folder) => !all.some((other) => folder.startsWith(`${other}/`)))
}

const landlock: Wrapper = (runner, cwd, readable) => [
  ...['unshare', '--user', '--net', '--pid', '--fork', '--kill-child', 'env', `TMPDIR=${cwd}`, runner],
  ...['/proc', '/sys', '/dev', ...readable].flatMap((folder) => ['--ro', folder]),
  ...['--rw', '/dev/null', '--rw', cwd, '--'],
]

const WRAPPERS: Record<string, Wrapper> = { bwrap: bubblewrap, 'landlock-run': landlock }

/** Landlock does not guard Unix sockets. One that is mounted into a container is not listed there. */
function reachesSocket(): boolean {
  const listed = readFileSync('/proc/net/unix', 'utf8').match(/(?<= )\/.*/g) ?? []
  return [...listed, '/var/run/docker.sock', process.env.SSH_AUTH_SOCK ?? ''].some((socket) => {
    try {
      accessSync(socket, constants.W_OK)
      return true
    } catch {
      return false
    }
  })
}
