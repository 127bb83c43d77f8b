import { readdir } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { PawlError } from '../core/errors.ts'
import { type FileChange, sameFile } from '../core/tree.ts'
import { type Bodies, inside, obstacleTo, readEntry, refOf, statOf, writeChanges } from './disk.ts'

/**
 * Makes the changes in the user's folder: all of them or, if someone else has touched one of the files,
 * none. A file that is already as it should be is left alone, so after a crash this can simply run again.
 */
export async function applyChanges(
  root: string,
  changes: readonly FileChange[],
  bodies: Bodies,
): Promise<void> {
  const removed = new Set(changes.filter(({ after }) => !after).map(({ path }) => path))
  const due: FileChange[] = []
  const conflicts: string[] = []
  for (const change of changes) {
    const standing = await standingOf(root, change, removed)
    if (standing === 'due') due.push(change)
    if (standing === 'conflict') conflicts.push(change.path)
  }
  if (conflicts.length) {
    throw new PawlError(
      'workspace_conflict',
      `The diff conflicts with changes made in ${root} since the run began, so none of it was applied: ${conflicts.join(', ')}. Put those back and resume, or start a new run.`,
    )
  }
  // A body that the store has lost must come to light before anything is written.
  for (const { after } of due) if (after) await bodies.get(after)
  await writeChanges(root, due, bodies, true)
}

async function standingOf(root: string, { path, before, after }: FileChange, removed: Set<string>) {
  const obstacle = await obstacleTo(root, path)
  if (obstacle) return !after ? 'done' : removed.has(obstacle) ? 'due' : 'conflict'

  const target = inside(root, path)
  const stats = await statOf(target)
  if (stats?.isDirectory()) {
    if (!after) return 'done'
    // A file may take the place of a folder only if the diff itself empties that folder.
    const entries = await readdir(target, { recursive: true, withFileTypes: true })
    const stays = entries.some(
      (it) => !it.isDirectory() && !removed.has(relative(root, join(it.parentPath, it.name))),
    )
    return before || stays ? 'conflict' : 'due'
  }
  if (stats && !stats.isFile() && !stats.isSymbolicLink()) return 'conflict'
  const current = stats && refOf(...(await readEntry(target, stats)))
  return sameFile(current, after) ? 'done' : sameFile(current, before) ? 'due' : 'conflict'
}
