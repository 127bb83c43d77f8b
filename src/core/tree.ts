/** One version of a file. Its body is kept with the run, as a text with one character for each byte. */
export type FileRef = {
  hash: string
  size: number
  /** As git spells it. A link's body is its target. */
  mode: '100644' | '100755' | '120000'
}

export const LINK = '120000'

/** A folder's files, by their paths within it, with `/` between the names. */
export type Tree = ReadonlyMap<string, FileRef>

/** A file that was added has no `before`, and one that was removed no `after`. */
export type FileChange = { path: string; before?: FileRef; after?: FileRef }

/** The user's folder as a run found it. */
export interface FolderSnapshot {
  files: [string, FileRef][]
  /** The patterns of the paths that were left out. */
  ignore: string[]
  /** Installed dependencies, which commands may read where they lie. */
  mounts: string[]
}

/** The private copy. It lives in the journal, and is on a disk only while a command needs it there. */
export interface WorkspaceState extends Omit<FolderSnapshot, 'files'> {
  /** What the next diff is taken against. */
  base: Tree
  tree: Map<string, FileRef>
}

export const sameFile = (a?: FileRef, b?: FileRef) => a?.hash === b?.hash && a?.mode === b?.mode

export function changesBetween(from: Tree, to: Tree): FileChange[] {
  return [...new Set([...from.keys(), ...to.keys()])]
    .filter((path) => !sameFile(from.get(path), to.get(path)))
    .sort()
    .map((path) => ({ path, before: from.get(path), after: to.get(path) }))
}

/** Changes a tree in place. */
export function change(tree: Map<string, FileRef>, changes: readonly FileChange[]): Map<string, FileRef> {
  for (const { path, after } of changes) {
    if (after) tree.set(path, after)
    else tree.delete(path)
  }
  return tree
}

/** The folders that a path lies in, outermost first. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))
}
