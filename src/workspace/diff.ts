import { isUtf8 } from 'node:buffer'
import { structuredPatch } from 'diff'
import type { FileChange } from '../core/tree.ts'
import type { Bodies } from './disk.ts'

/** Past this many changed lines a file is shown as replaced, since the search costs their square. */
const MAX_EDITS = 2000

export const isText = (bytes: Buffer) => isUtf8(bytes) && !bytes.includes(0)

/** Changes as a patch in git's form. Of a binary file it gives only the hash. */
export async function diffOf(changes: readonly FileChange[], bodies: Bodies): Promise<string> {
  const lines: string[][] = []
  for (const { path, before, after } of changes) {
    // Git has no way to say that a file became a link, or the reverse.
    const retyped = before && after && before.mode.slice(0, 2) !== after.mode.slice(0, 2)
    const steps = retyped
      ? [
          { path, before },
          { path, after },
        ]
      : [{ path, before, after }]
    for (const step of steps) lines.push(await fileDiff(step, bodies))
  }
  return lines
    .flat()
    .map((line) => `${line}\n`)
    .join('')
}

async function fileDiff({ path, before, after }: FileChange, bodies: Bodies): Promise<string[]> {
  const [a, b] = [quoted(`a/${path}`), quoted(`b/${path}`)]
  const header = [`diff --git ${a} ${b}`]
  if (!before) header.push(`new file mode ${after?.mode}`)
  else if (!after) header.push(`deleted file mode ${before.mode}`)
  else if (before.mode !== after.mode) header.push(`old mode ${before.mode}`, `new mode ${after.mode}`)

  const old = before ? await bodies.get(before) : Buffer.alloc(0)
  const now = after ? await bodies.get(after) : Buffer.alloc(0)
  if (old.equals(now)) return header
  const [from, to] = [before ? a : '/dev/null', after ? b : '/dev/null']
  if (!isText(old) || !isText(now)) {
    return [...header, `Binary files ${from} and ${to} differ${after ? ` (${after.hash})` : ''}`]
  }
  return header.concat(`--- ${from}`, `+++ ${to}`, hunks(String(old), String(now)))
}

function hunks(old: string, now: string): string[] {
  const patch = structuredPatch('', '', old, now, '', '', { context: 3, maxEditLength: MAX_EDITS })
  const range = (start: number, count: number) => `${count ? start : start - 1},${count}`
  return (patch?.hunks ?? [replacement(old, now)]).flatMap((hunk) =>
    [`@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`].concat(
      hunk.lines,
    ),
  )
}

function replacement(old: string, now: string) {
  const side = (text: string, sign: string) => {
    const lines = text
      ? text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => sign + line)
      : []
    const open = text && !text.endsWith('\n')
    return { count: lines.length, lines: open ? lines.concat('\\ No newline at end of file') : lines }
  }
  const [gone, come] = [side(old, '-'), side(now, '+')]
  return {
    oldStart: 1,
    oldLines: gone.count,
    newStart: 1,
    newLines: come.count,
    lines: gone.lines.concat(come.lines),
  }
}

/** A name must not be able to pass for more lines of the patch. */
function quoted(path: string): string {
  const escaped = path.replace(
    /["\\]|(?![\x80-\x9f])\p{Cc}/gu,
    (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`,
  )
  return escaped === path ? path : `"${escaped}"`
}
