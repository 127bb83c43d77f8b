import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, realpath, rm, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { changesBetween, type FileRef, type Tree } from '../core/tree.ts'
import { tether } from '../processes/tether.ts'
import { type Bodies, inside, obstacleTo, readEntry, statOf, writeChanges } from './disk.ts'
import type { Matcher } from './paths.ts'
import { type Cell, canMount, type Finished, type Job, runIn } from './sandbox.ts'
import { listFiles } from './scan.ts'

/** A file's times prove it unchanged only if they were this old when it was read: some disks count in seconds. */
const SETTLED = 2000

interface CopyOptions extends Omit<Cell, 'folder' | 'mounts' | 'hide'> {
  /** The user's folder. */
  source: string
  mounts: readonly string[]
  bodies: Bodies
  skips: Matcher
}

export type Copy = Awaited<ReturnType<typeof openCopy>>

/** A temporary folder in which commands see a tree. It goes when it is closed, or when this process dies. */
export async function openCopy(options: CopyOptions) {
  const { source, bodies, skips } = options
  const holder = await realpath(await mkdtemp(join(tmpdir(), 'pawl-workspace-')))
  const close = tether('chmod -R u+rwX "$1"; rm -rf "$1"', holder)
  const folder = join(holder, 'copy')
  const programs = join(holder, 'scripts')
  await mkdir(folder)

  let onDisk: Tree = new Map()
  const known = new Map<string, { stamp: string; file: FileRef }>()

  async function mount(): Promise<Cell['mounts']> {
    const mounts: Cell['mounts'] = []
    for (const path of options.mounts) {
      const from = await realpath(inside(source, path)).catch(() => undefined)
      if (!from || (await obstacleTo(folder, path))) continue
      const point = inside(folder, path)
      // An earlier command may have left a link here, which the sandbox would follow as it mounts.
      if (!(await statOf(point))?.isDirectory() || !canMount(options))
        await rm(point, { recursive: true, force: true })
      await mkdir(canMount(options) ? point : join(point, '..'), { recursive: true })
      if (!canMount(options)) await symlink(from, point)
      await makeRoomForVite(from)
      mounts.push({ source: from, path })
    }
    return mounts
  }

  return {
    close,

    /** Brings the folder to `tree`, and runs a command there. Call `read` before the next one. */
    async run(tree: Tree, job: Job, scripts = new Map<string, string>()): Promise<Finished> {
      await writeChanges(folder, changesBetween(onDisk, tree), bodies)
      await rm(programs, { recursive: true, force: true })
      await mkdir(programs)
      for (const [name, source] of scripts) await writeFile(join(programs, name), source, { mode: 0o755 })
      const cell = { ...options, folder, programs, mounts: await mount(), hide: [source] }
      return runIn(cell, job)
    },

    /** The tree that the last command left. */
    async read(): Promise<Tree> {
      const tree = new Map<string, FileRef>()
      const began = Date.now()
      for (const [path, stats] of await listFiles(folder, { skips })) {
        const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`
        const before = known.get(path)
        const file =
          before?.stamp === stamp ? before.file : bodies.put(...(await readEntry(join(folder, path), stats)))
        if (stats.ctimeMs < began - SETTLED) known.set(path, { stamp, file })
        tree.set(path, file)
      }
      onDisk = tree
      return tree
    },
  }
}

/**
 * Vite can't load its config without writing to this folder, and the sandbox can lay a writable one only over one
 * that is there. It stays empty.
 */
async function makeRoomForVite(dependencies: string): Promise<void> {
  if (!['vite', 'vitest'].some((name) => existsSync(join(dependencies, name)))) return
  await mkdir(join(dependencies, '.vite-temp')).catch(() => {})
}
