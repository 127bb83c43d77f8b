import { execFile } from 'node:child_process'
import { copyFile, mkdir, readdir, readFile, realpath, stat, symlink, writeFile } from 'node:fs/promises'
import { basename, join, resolve } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { withScratch } from '../rollout/workspace.ts'
import { tolerate, writeText } from '../store/files.ts'
import type { Globals } from './program.ts'

export interface Profile extends Pick<Globals, 'home' | 'cli'> {
  name: string
}

const PATCH_FILE = 'cordis.patch.yml'

/** What dsh takes a missing patch file to say. */
export const EMPTY_PATCH = '[]\n'

export async function openProfile({ home, cli }: Globals, name: string): Promise<Profile> {
  if (!/^[\w-][\w.-]*$/.test(name)) {
    throw new PawlError('invalid-profile', 'A profile name holds only letters, digits, and . _ -')
  }
  if (name.toLowerCase() === 'desktop') {
    throw new PawlError('desktop-profile-refused', 'The desktop app manages its own profile.')
  }
  const profile = { home, name, cli: basename(cli) === cli && !cli.endsWith('.js') ? cli : resolve(cli) }
  if (await stat(folderOf(profile)).catch(tolerate('ENOENT'))) return profile
  throw new PawlError('profile-missing', `There is no profile at ${folderOf(profile)}.`)
}

export function folderOf({ home, name }: Profile): string {
  return join(home, 'profiles', name)
}

export function patchPathOf(profile: Profile): string {
  return join(folderOf(profile), PATCH_FILE)
}

/** Refuses bytes that would not survive being written back. */
export async function readPatch(profile: Profile): Promise<string | undefined> {
  const bytes = await readFile(patchPathOf(profile)).catch(tolerate('ENOENT'))
  if (!bytes || Buffer.from(bytes.toString()).equals(bytes)) return bytes?.toString()
  throw new PawlError('patch-invalid', `${patchPathOf(profile)} is not UTF-8 text.`)
}

/** Keeps the file's permissions, and writes through a link rather than replace it. */
export async function writePatch(profile: Profile, text: string): Promise<void> {
  const existing = await realpath(patchPathOf(profile)).catch(tolerate('ENOENT'))
  await writeText(existing ?? patchPathOf(profile), text, {
    mode: existing ? (await stat(existing)).mode : 0o644,
  })
}

/** Gives `work` the profile in a throw-away home, with `patch` as its patch file and no sessions. */
export function withPatch<T>(
  profile: Profile,
  patch: string,
  work: (copy: Profile) => Promise<T>,
): Promise<T> {
  return withScratch(async (home) => {
    const copy = { ...profile, home }
    await mirror(profile.home, home, (folder) => folder === 'skills')
    await mirror(
      join(profile.home, 'profiles'),
      join(home, 'profiles'),
      (folder) => folder === 'node_modules',
    )
    await mirror(folderOf(profile), folderOf(copy), () => true)
    await writeFile(patchPathOf(copy), patch)
    return work(copy)
  })
}

/** Copies a folder's files, and links to the wanted folders in it. */
async function mirror(from: string, to: string, wanted: (folder: string) => boolean): Promise<void> {
  await mkdir(to, { recursive: true })
  for (const name of await readdir(from)) {
    const entry = await stat(join(from, name)).catch(tolerate('ENOENT'))
    if (entry?.isFile()) await copyFile(join(from, name), join(to, name))
    else if (entry?.isDirectory() && wanted(name)) await symlink(join(from, name), join(to, name), 'junction')
  }
}

interface RunOptions {
  timeout: number
  cwd?: string
  signal?: AbortSignal
}

export interface Exit {
  /** Null for a process that was killed. */
  code: number | null
  stdout: string
  stderr: string
}

/** Runs a program with dsh pointed at the profile's home. */
export function runIn(
  profile: Profile,
  file: string,
  args: string[],
  options: RunOptions & { shell?: boolean },
) {
  const env = { ...process.env, DSH_HOME: profile.home, HARNESS2_PROFILE: profile.name }
  return new Promise<Exit>((done, fail) => {
    execFile(file, args, { ...options, env, maxBuffer: 64 * 1024 * 1024 }, (error, stdout, stderr) => {
      if (typeof error?.code !== 'string')
        return done({ code: error ? (error.code ?? null) : 0, stdout, stderr })
      const hint = 'Put dsh on PATH, or name it with --cli.'
      fail(new PawlError('dsh-failed', `Could not run ${file}: ${error.message}`, { cause: error, hint }))
    }).stdin?.end()
  })
}

export function runDsh(profile: Profile, args: string[], options: RunOptions): Promise<Exit> {
  const all = ['--profile', profile.name, ...args]
  return /\.[cm]?js$/.test(profile.cli)
    ? runIn(profile, process.execPath, [profile.cli, ...all], options)
    : runIn(profile, profile.cli, all, options)
}

/** The part of a program's error output that gives the cause, without Node's stack trace around it. */
export function causeIn(stderr: string): string {
  const [error] = /^\w*Error\b.*?(?=^\s+at )/ms.exec(stderr) ?? [stderr.slice(-1000)]
  return error.slice(0, 1000).trim()
}
