import type { Stats } from 'node:fs'
import {
  chmod,
  lstat,
  mkdir,
  readFile,
  readlink,
  rename,
  rm,
  rmdir,
  symlink,
  writeFile,
} from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { type FileChange, type FileRef, LINK, parentsOf } from '../core/tree.ts'

/** Where the bodies of files are kept. */
export interface Bodies {
  put(bytes: Buffer, mode: FileRef['mode']): FileRef
  get(file: FileRef): Promise<Buffer>
}

export const bodyOf = (bytes: Buffer) => bytes.toString('latin1')

export function refOf(bytes: Buffer, mode: FileRef['mode']): FileRef {
  return { hash: hashOf(bodyOf(bytes)), size: bytes.length, mode }
}

export async function statOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch((error) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
    return undefined
  })
}

/** A file or a link. A link is never followed. */
export async function readEntry(path: string, stats: Stats): Promise<[Buffer, FileRef['mode']]> {
  if (stats.isSymbolicLink()) return [await readlink(path, 'buffer'), LINK]
  return [await readFile(path), stats.mode & 0o100 ? '100755' : '100644']
}

/** An imported journal can name any path, so each is checked where it meets the disk. */
export function inside(root: string, path: string): string {
  if (path.split(/[/\\]/).some((name) => /^(\.{0,2}|\.git)$/i.test(name))) {
    throw new PawlError('outside_workspace', `${path} is outside the workspace.`)
  }
  return join(root, path)
}

/** The first of the folders above a path that is something else: a file, or a link to who knows where. */
export async function obstacleTo(root: string, path: string): Promise<string | undefined> {
  for (const parent of parentsOf(path)) {
    const stats = await statOf(inside(root, parent))
    if (!stats?.isDirectory()) return stats && parent
  }
  return undefined
}

/** Makes changes on disk, through no link. Whatever is in a file's way goes. With `flush`, each appears whole. */
export async function writeChanges(root: string, changes: FileChange[], bodies: Bodies, flush = false) {
  for (const { path, after } of changes) {
    if (after || (await obstacleTo(root, path)) || (await statOf(inside(root, path)))?.isDirectory()) continue
    await rm(inside(root, path), { force: true })
    for (const parent of parentsOf(path).reverse()) await rmdir(inside(root, parent)).catch(() => {})
  }
  let ready: string | undefined
  for (const { path, after } of changes) {
    if (!after) continue
    const target = inside(root, path)
    if (dirname(target) !== ready) {
      const obstacle = await obstacleTo(root, path)
      if (obstacle) await rm(inside(root, obstacle))
      ready = dirname(target)
      await mkdir(ready, { recursive: true })
    }
    await writeEntry(target, after, await bodies.get(after), flush)
  }
}

async function writeEntry(target: string, { mode }: FileRef, bytes: Buffer, flush: boolean): Promise<void> {
  const old = await statOf(target)
  // The same name each time, so that a write which is done again clears up after one that crashed.
  const draft = old || flush ? join(dirname(target), `.pawl-${hashOf(target).slice(-16)}`) : target
  if (draft !== target) await rm(draft, { force: true, recursive: true })
  if (mode === LINK) await symlink(bytes, draft)
  else {
    const executable = mode === '100755'
    const kept = old?.isFile() ? old.mode & 0o666 : undefined
    await writeFile(draft, bytes, { flag: 'wx', flush, mode: kept ?? (executable ? 0o777 : 0o666) })
    if (kept) await chmod(draft, executable ? kept | ((kept & 0o444) >> 2) : kept)
  }
  if (old?.isDirectory()) await rm(target, { recursive: true })
  if (draft !== target) await rename(draft, target)
}
