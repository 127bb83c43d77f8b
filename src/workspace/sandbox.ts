import { spawn } from 'node:child_process'
import { existsSync, lstatSync } from 'node:fs'
import { mkdtemp, realpath, rm } from 'node:fs/promises'
import { homedir, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { messageOf } from '../core/errors.ts'
import { tetherGroup } from '../processes/tether.ts'
import { MOUNT_POINT } from './paths.ts'

/** What a command may touch. */
export interface Cell {
  sandbox: 'required' | 'none'
  /** The one folder that it may write to. */
  folder: string
  /** A folder of programs, to put last on the PATH. */
  programs?: string
  /** Folders to show read-only, each at a path within `folder`. */
  mounts: { source: string; path: string }[]
  /** Folders to show read-only, where they are. */
  expose: readonly string[]
  /** Folders to keep out of sight even if they lie among the system's. */
  hide: readonly string[]
  env: Record<string, string>
}

export interface Job {
  command: readonly string[]
  input?: string
  signal?: AbortSignal
  timeout?: number
}

export interface Finished {
  /** Absent if it was killed. */
  exitCode?: number
  /** stdout and stderr as they came. */
  output: string
}

const SYSTEM = ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share', 'local']
  .flatMap((name) => [`/usr/${name}`, `/${name}`])
  .concat(
    ['alternatives', 'ld.so.cache', 'localtime', 'passwd', 'group', 'hosts'].map((name) => `/etc/${name}`),
  )
const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin'
/** Tools write these among their dependencies, and some fail if they can't. Each command gets empty ones. */
const CACHES = ['.cache', '.vite', '.vite-temp']
const NPM = 'lib/node_modules/npm'
/** Of longer output, the start and the end are kept. */
const OUTPUT_KEPT = 1024 * 1024

/** Only Node and npm are shown of their installation, which often lies in the home folder. */
const nodePrefix = () => dirname(dirname(process.execPath))

const isFolder = (path: string) => existsSync(path) && lstatSync(path).isDirectory()

function bubblewrap({ folder, programs, mounts, expose, hide }: Cell): string[] {
  const visible = (path: string) => SYSTEM.some((system) => path.startsWith(`${system}/`))
  return [
    ...['bwrap', '--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...SYSTEM.flatMap((path) => ['--ro-bind-try', path, path]),
    ...[homedir(), ...hide].filter(visible).flatMap((path) => ['--tmpfs', path]),
    ...['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'],
    ...['--ro-bind', process.execPath, '/node/bin/node'],
    ...['--ro-bind-try', join(nodePrefix(), NPM), `/node/${NPM}`],
    ...['npm', 'npx'].flatMap((name) => ['--symlink', `../${NPM}/bin/${name}-cli.js`, `/node/bin/${name}`]),
    ...expose.flatMap((path) => ['--ro-bind', path, path]),
    ...(programs ? ['--ro-bind', programs, '/scripts'] : []),
    ...['--bind', folder, MOUNT_POINT],
    ...mounts.flatMap(({ source, path }) => ['--ro-bind', source, `${MOUNT_POINT}/${path}`]),
    ...mounts.flatMap(({ source, path }) =>
      CACHES.filter((name) => isFolder(join(source, name))).flatMap((name) => [
        '--tmpfs',
        `${MOUNT_POINT}/${path}/${name}`,
      ]),
    ),
    ...['--remount-ro', '/', '--chdir', MOUNT_POINT, '--'],
  ]
}

/** Paths go in as parameters, so that none can be read as part of the profile. */
function seatbelt({ folder, mounts, expose }: Cell): string[] {
  const readable = [
    ...[
      '/usr',
      '/bin',
      '/sbin',
      '/System/Library',
      '/System/Cryptexes',
      '/Library/Developer',
      '/opt/homebrew',
    ],
    ...['/private/var/select', '/private/var/db/timezone', '/dev'],
    ...[dirname(process.execPath), join(nodePrefix(), NPM), ...expose, ...mounts.map(({ source }) => source)],
  ]
  const profile = `(version 1) (deny default)
    (allow process-fork process-exec sysctl-read file-read-metadata) (allow signal (target same-sandbox))
    (allow file-read* (literal "/") ${readable.map((_, index) => `(subpath (param "R${index}"))`).join(' ')})
    (allow file-read* file-write* (subpath (param "COPY")) (literal "/dev/null"))`
  const parameters = [`COPY=${dirname(folder)}`, ...readable.map((path, index) => `R${index}=${path}`)]
  return ['/usr/bin/sandbox-exec', '-p', profile, ...parameters.flatMap((parameter) => ['-D', parameter])]
}

/** Whether a cell's mounts are real ones. Elsewhere they are links. */
export const canMount = ({ sandbox }: Pick<Cell, 'sandbox'>) =>
  sandbox === 'required' && process.platform !== 'darwin'

function commandLine(cell: Cell, command: readonly string[]): string[] {
  const [root, node, home, programs] = canMount(cell)
    ? [MOUNT_POINT, '/node/bin', '/tmp', '/scripts']
    : [cell.folder, dirname(process.execPath), dirname(cell.folder), cell.programs]
  const system = cell.sandbox === 'none' ? process.env.PATH : `${SYSTEM_PATH}:/opt/homebrew/bin`
  const PATH = [`${root}/node_modules/.bin`, node, system, programs].filter(Boolean).join(':')
  const env = { PATH, HOME: home, TMPDIR: home, LANG: 'C.UTF-8', CI: '1', ...cell.env }
  const wrapper = cell.sandbox === 'none' ? [] : canMount(cell) ? bubblewrap(cell) : seatbelt(cell)
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`)
  return [...wrapper, '/usr/bin/env', '-i', ...variables, ...command]
}

/** Runs a program in a cell. When it ends, or is cut short, so does every process that it started. */
export function runIn(cell: Cell, { command, input, signal, timeout }: Job): Promise<Finished> {
  signal?.throwIfAborted()
  const [program = '', ...args] = commandLine(cell, command)
  const child = spawn(program, args, { cwd: cell.folder, env: { PATH: process.env.PATH }, detached: true })
  const kill = tetherGroup(child)
  const timer = timeout && setTimeout(kill, timeout)
  signal?.addEventListener('abort', kill)

  let [start, end, length] = ['', '', 0]
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      length += text.length
      if (start.length < OUTPUT_KEPT) start += text
      else end = (end + text).slice(-OUTPUT_KEPT)
    })
    // With no sandbox a process can leave the group, and keep the pipe open for ever.
    child.once('exit', () => setTimeout(() => stream.destroy(), 2000).unref())
  }
  child.stdin.on('error', () => {}).end(input)

  return new Promise<Finished>((resolve, reject) => {
    child.once('error', reject).once('close', (code) => {
      const lost = length - start.length - end.length
      const output = `${start}${lost ? `\n[${lost} characters left out]\n` : ''}${end}`
      resolve({ exitCode: code ?? undefined, output })
    })
  }).finally(() => {
    clearTimeout(timer)
    signal?.removeEventListener('abort', kill)
    return kill()
  })
}

export interface SandboxStatus {
  name: 'bubblewrap' | 'sandbox-exec'
  ok: boolean
  /** Why it does not work, and what to do about it. */
  problem?: string
  hint?: string
}

/** Tries the sandbox, as a workspace would use it. To be installed is not enough: a kernel may refuse it. */
export async function checkSandbox(): Promise<SandboxStatus> {
  const name = process.platform === 'darwin' ? 'sandbox-exec' : 'bubblewrap'
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'pawl-sandbox-')))
  const cell: Cell = { sandbox: 'required', folder, mounts: [], expose: [], hide: [], env: {} }
  try {
    const { exitCode, output } = await runIn(cell, { command: ['true'], timeout: 30_000 })
    if (exitCode === 0) return { name, ok: true }
    const hint =
      name === 'bubblewrap' ? 'The kernel, or the container, must allow user namespaces.' : undefined
    return { name, ok: false, problem: `${name} could not start a command: ${output.trim()}`, hint }
  } catch (error) {
    const problem = `${name} could not be run: ${messageOf(error)}`
    return { name, ok: false, problem, hint: 'On Linux, install the package bubblewrap.' }
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}
