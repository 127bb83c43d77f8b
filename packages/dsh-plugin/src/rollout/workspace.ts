import { constants } from 'node:fs'
import { cp, lstat, mkdtemp, realpath, rm, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { liesIn, realPath } from './reach.ts'

const MAX_ENTRIES = 5000
const MAX_MEGABYTES = 100

/** Large, and seldom written by a task. A copy links to them, and the sandbox keeps them read-only. */
const LINKED = ['.git', 'node_modules', '.venv']

export async function withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'harness2-')))
  return work(folder).finally(() => rm(folder, { recursive: true, force: true, maxRetries: 3 }))
}

/** dsh's `workspace-write` mode leaves the temporary folders writable, and so whatever lies in them. */
export const isTemporary = (folder: string) => liesIn([tmpdir(), '/tmp'], folder)

export async function copyWorkspace(source: string, target: string): Promise<void> {
  let entries = 0
  let bytes = 0
  await cp(await realpath(source), target, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    async filter(from, to) {
      if (to !== target && LINKED.includes(basename(from)))
        return symlink(realPath(from) ?? from, to).then(() => false)
      bytes += (await lstat(from)).size
      if (++entries <= MAX_ENTRIES && bytes <= MAX_MEGABYTES * 1024 * 1024) return true
      const limit = `${MAX_ENTRIES} files or ${MAX_MEGABYTES} MB`
      throw new PawlError('workspace-too-large', `${source} is over the limit of ${limit}.`)
    },
  })
}
