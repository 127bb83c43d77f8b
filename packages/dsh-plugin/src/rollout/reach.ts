import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/etc', '/opt', '/nix/store']

/** In the home folder. PATH holds only shims for what these install. */
const TOOLCHAINS = [
  '.pyenv',
  '.rbenv',
  '.rustup',
  '.asdf',
  '.volta',
  '.local/share/mise',
  '.local/share/uv/python',
]

export function realPath(path: string): string | undefined {
  return existsSync(path) ? realpathSync.native(path) : undefined
}

/** Whether a file lies in one of these folders, once links are followed. */
export function liesIn(folders: readonly string[], file: string): boolean {
  const ways = folders.map((folder) => relative(realPath(folder) ?? folder, realPath(file) ?? file))
  return ways.some((way) => way.split(sep)[0] !== '..' && !isAbsolute(way))
}

/** What every rollout may read beside its workspace: the system, the programs on PATH, and dsh's skills. */
export function sharedFolders(): string[] {
  const { env } = process
  const programs = [dirname(process.execPath), ...(env.PATH ?? '').split(delimiter)].filter((path) =>
    isAbsolute(path),
  )
  const libraries = programs.map((folder) => join(folder, basename(folder) === '.bin' ? '..' : '../lib'))
  const skills = [env.DSH_HOME ?? '.dsh', '.agents'].map((home) => join(home, 'skills'))
  return [
    ...SYSTEM,
    ...programs,
    ...libraries,
    ...[...TOOLCHAINS, ...skills].map((path) => resolve(homedir(), path)),
  ]
}
