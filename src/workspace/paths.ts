import ignore from 'ignore'
import { PawlError } from '../core/errors.ts'
import { type FileRef, LINK, type Tree } from '../core/tree.ts'

/** Where the sandbox shows the copy, and so how a model may spell a path. */
export const MOUNT_POINT = '/workspace'
/** Folders of installed dependencies. They are not copied, and commands see them read-only. */
export const DEPENDENCIES = ['node_modules', '.venv']
/** No pattern brings these back. A hook written into .git would run outside the sandbox. */
const NEVER_COPIED = ['.git', '.pawl', ...DEPENDENCIES]
export const DEFAULT_IGNORED = ['.env', '.env.*', '!.env.example', '__pycache__/', '.DS_Store']
const MAX_LINKS = 40

/** A folder's path ends in a slash. */
export type Matcher = (path: string) => boolean

export function matcher(patterns: readonly string[]): Matcher {
  const rules = ignore({ allowRelativePaths: true }).add(patterns)
  return (path) => rules.ignores(path)
}

export const leftOut = (patterns: readonly string[]) => matcher([...patterns, ...NEVER_COPIED])

/** The lines of a .gitignore in `folder`, as they would be written at the top. */
export function patternsIn(text: string, folder: string): string[] {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() && !line.startsWith('#'))
  if (!folder) return lines
  const prefix = folder.replace(/[\\*?[\]!#]/g, '\\$&')
  return lines.map((line) => {
    const pattern = line.replace(/^!/, '')
    return `${pattern === line ? '' : '!'}${prefix}${isAnchored(pattern) ? '' : '**/'}${pattern.replace(/^\//, '')}`
  })
}

/** What a folder's pattern says of the files in its subfolder `name`, as it would be written there. */
export function patternsBelow(line: string, name: string): string[] {
  if (!isAnchored(line)) return [line]
  const [, sign, head, rest] = /^(!?)\/?([^/]+)\/(\S.*)$/.exec(line) ?? []
  if (head === '**') return [line, ...patternsBelow(`${sign}/${rest}`, name)]
  return head && matcher([`/${head}`])(`${name}/`) ? [`${sign}/${rest}`] : []
}

const isAnchored = (pattern: string) => pattern.trimEnd().slice(0, -1).includes('/')

/** Follows a model's path through a tree, links included. No disk is involved, so nothing can race it. */
export async function resolvePath(
  tree: Tree,
  given: string,
  read: (file: FileRef) => Promise<Buffer>,
): Promise<string> {
  const outside = () => new PawlError('outside_workspace', `${given} is outside the workspace.`)
  const namesIn = (path: string) => {
    if (/^([/~]|[a-z]:)|[\\\0]/i.test(path)) throw outside()
    return path.split('/').filter((name) => name && name !== '.')
  }
  const ahead = namesIn(
    `${given}/`.startsWith(`${MOUNT_POINT}/`) ? `.${given.slice(MOUNT_POINT.length)}` : given,
  )
  const reached: string[] = []
  for (let links = 0, name = ahead.shift(); name; name = ahead.shift()) {
    if (name === '..') {
      if (!reached.pop()) throw outside()
      continue
    }
    const file = tree.get([...reached, name].join('/'))
    if (file?.mode !== LINK) reached.push(name)
    else if (++links > MAX_LINKS) throw new PawlError('invalid_path', `${given} is a loop of links.`)
    else ahead.unshift(...namesIn(String(await read(file))))
  }
  return reached.join('/')
}

/** A link may climb only at its start, through real folders: past another link, `..` could lead anywhere. */
export function staysInside(path: string, target: string): boolean {
  const names = target.split('/').filter((name) => name !== '.')
  const climbs = names.lastIndexOf('..') + 1
  const straight = names.slice(0, climbs).every((name) => name === '..')
  return !target.startsWith('/') && straight && climbs < path.split('/').length
}
