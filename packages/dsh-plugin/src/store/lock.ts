import { randomUUID } from 'node:crypto'
import { mkdir, readdir, rename, rm, rmdir, stat, unlink, writeFile } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { PawlError } from '../../../../src/core/errors.ts'
import { tolerate } from './files.ts'

const WAIT_MS = 10_000
/** Work under a lock takes milliseconds. One this old is dead, wherever its owner ran. */
const STALE_MS = 60_000

/**
 * A lock is a folder that holds one file, named after its owner. It is renamed into place whole, and
 * broken by deleting that name, so breaking a dead owner's lock can never remove a live one's.
 */
export async function withLock<T>(path: string, busyCode: string, work: () => Promise<T>): Promise<T> {
  const owner = `${process.pid}@${encodeURIComponent(hostname())}@${randomUUID()}`
  const draft = `${path}.${randomUUID()}`
  await mkdir(draft, { recursive: true })
  try {
    await writeFile(join(draft, owner), '')
    const deadline = Date.now() + WAIT_MS
    while (
      !(await rename(draft, path).then(() => true, tolerate('ENOTEMPTY', 'EEXIST', 'ENOTDIR', 'EPERM')))
    ) {
      if (Date.now() > deadline) throw new PawlError(busyCode, `Another process holds ${path}.`)
      await breakIfStale(path).catch(tolerate('ENOENT', 'EISDIR'))
      await sleep(5)
    }
    return await work().finally(() => release(path, owner))
  } finally {
    await rm(draft, { recursive: true, force: true })
  }
}

async function release(path: string, owner: string): Promise<void> {
  await rm(join(path, owner), { force: true })
  await rmdir(path).catch(tolerate('ENOENT', 'ENOTEMPTY', 'EEXIST'))
}

async function breakIfStale(path: string): Promise<void> {
  const isOld = async (file: string) => Date.now() - (await stat(file)).mtimeMs > STALE_MS
  const owners = await readdir(path).catch(tolerate('ENOTDIR'))
  // The original harness2-apply locks with a plain file.
  if (!owners && (await isOld(path))) await unlink(path)
  for (const owner of owners ?? []) {
    if (hasExited(owner) || (await isOld(join(path, owner)))) await release(path, owner)
  }
}

function hasExited(owner: string): boolean {
  const [pid, host] = owner.split('@')
  try {
    return host === encodeURIComponent(hostname()) && !process.kill(Number(pid), 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}
