import type { Stats } from 'node:fs'
import { lstat, readdir, readFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { PawlError } from '../core/errors.ts'
import type { FileRef, FolderSnapshot } from '../core/tree.ts'
import { type Bodies, readEntry, statOf } from './disk.ts'
import {
  DEFAULT_IGNORED,
  DEPENDENCIES,
  leftOut,
  type Matcher,
  matcher,
  patternsBelow,
  patternsIn,
} from './paths.ts'

const MAX_FILES = 50_000
const MAX_MEGABYTES = 200
const MAX_FILE_MEGABYTES = 20
const MB = 1024 * 1024

interface Walk {
  skips: Matcher
  /** Hears of each folder before its entries are judged. */
  enter?(folder: string, names: string[]): Promise<void>
}

/** The files and links under a folder. Nothing is read, so one that is too large is refused quickly. */
export async function listFiles(root: string, walk: Walk): Promise<Map<string, Stats>> {
  const found = new Map<string, Stats>()
  let bytes = 0
  async function visit(folder: string): Promise<void> {
    const names = (await readdir(join(root, folder))).sort()
    await walk.enter?.(folder, names)
    const entries = await Promise.all(names.map((name) => lstat(join(root, folder, name))))
    for (const [index, stats] of entries.entries()) {
      const path = folder + names[index]
      if (stats.isDirectory() && !walk.skips(`${path}/`)) await visit(`${path}/`)
      if (!(stats.isFile() || stats.isSymbolicLink()) || walk.skips(path)) continue
      found.set(path, stats)
      bytes += stats.size
      if (stats.size > MAX_FILE_MEGABYTES * MB) throw tooLarge(path, `${MAX_FILE_MEGABYTES} MB for a file`)
      if (found.size > MAX_FILES) throw tooLarge('The workspace', `${MAX_FILES} files`)
      if (bytes > MAX_MEGABYTES * MB) throw tooLarge('The workspace', `${MAX_MEGABYTES} MB`)
    }
  }
  await visit('')
  return found
}

const tooLarge = (what: string, limit: string) =>
  new PawlError('workspace_too_large', `${what} is over the limit of ${limit}.`, {
    hint: 'Leave paths out with .gitignore or workspace.ignore.',
  })

interface SnapshotOptions {
  ignore: readonly string[]
  bodies: Bodies
  /** Whether a file holds a credential, and so must stay out of the store and of the agent's sight. */
  isSecret(bytes: Buffer): boolean
}

export async function snapshotOf(root: string, options: SnapshotOptions): Promise<FolderSnapshot> {
  const fromGit: string[] = []
  const inherited = (await inheritedBy(root)) ?? []
  const patterns = () => [...inherited, ...DEFAULT_IGNORED, ...fromGit, ...options.ignore]
  const mounts: string[] = []
  const walk: Walk = {
    skips: leftOut(patterns()),
    async enter(folder, names) {
      mounts.push(...names.filter((name) => DEPENDENCIES.includes(name)).map((name) => folder + name))
      if (!names.includes('.gitignore')) return
      fromGit.push(...(await readPatterns(join(root, folder, '.gitignore'), folder)))
      walk.skips = leftOut(patterns())
    },
  }
  const files: [string, FileRef][] = []
  const secret: string[] = []
  for (const [path, stats] of await listFiles(root, walk)) {
    const [bytes, mode] = await readEntry(join(root, path), stats)
    if (options.isSecret(bytes)) secret.push(exactly(path))
    else files.push([path, options.bodies.put(bytes, mode)])
  }
  return { files, ignore: [...patterns(), ...secret], mounts }
}

/** What the repository around a folder ignores in it. Undefined if there is none, or it ignores the whole folder. */
async function inheritedBy(folder: string): Promise<string[] | undefined> {
  if (await statOf(join(folder, '.git'))) return readPatterns(join(folder, '.git/info/exclude'))
  const [parent, name] = [dirname(folder), basename(folder)]
  const above = parent === folder ? undefined : await inheritedBy(parent)
  if (!above) return undefined
  const patterns = [...above, ...(await readPatterns(join(parent, '.gitignore')))]
  return matcher(patterns)(`${name}/`) ? undefined : patterns.flatMap((line) => patternsBelow(line, name))
}

async function readPatterns(file: string, folder = ''): Promise<string[]> {
  if (!(await statOf(file))?.isFile()) return []
  return patternsIn(new TextDecoder().decode(await readFile(file)), folder)
}

/** The pattern that matches one path. */
export const exactly = (path: string) => `/${path.replace(/[\\*?[\] ]/g, '\\$&')}`
