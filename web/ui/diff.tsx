import { type Change, diffLines, diffWordsWithSpace } from 'diff'
import { useMemo } from 'preact/hooks'
import { visible } from '../lib/format.ts'

type Hunk = Pick<Change, 'value' | 'added' | 'removed'>

/** The search for a diff gives up past this many changes, and the two sides are shown as wholly different. */
const MOST_CHANGES = { lines: 2000, words: 100 }

/** Lines that went and came. Within a line that was rewritten, the words that differ are marked. */
export function Diff({ before, after }: { before: string; after: string }) {
  return <div class="diff">{useMemo(() => hunksOf(before, after).map(linesOf), [before, after])}</div>
}

function hunksOf(before: string, after: string): Hunk[] {
  return (
    diffLines(before, after, { ignoreNewlineAtEof: true, maxEditLength: MOST_CHANGES.lines }) ?? [
      { value: before, added: false, removed: true },
      { value: after, added: true, removed: false },
    ]
  )
}

const split = ({ value }: Hunk) => value.replace(/\n$/, '').split('\n')

function linesOf(hunk: Hunk, index: number, hunks: Hunk[]) {
  if (!hunk.added && !hunk.removed) return <div key={index}>{visible(hunk.value)}</div>
  const Line = hunk.added ? 'ins' : 'del'
  const other = hunks[index + (hunk.added ? -1 : 1)]
  const others = other && (other.added || other.removed) ? split(other) : []
  return split(hunk).map((line, at) => <Line key={at}>{marked(line, others[at])}</Line>)
}

function marked(line: string, other: string | undefined) {
  const changes = other && diffWordsWithSpace(other, line, { maxEditLength: MOST_CHANGES.words })
  if (!changes) return visible(line)
  const words = changes.filter(({ removed }) => !removed)
  const shared = words.reduce((sum, { added, value }) => sum + (added ? 0 : value.length), 0)
  // Marks on nearly every word would only be noise.
  if (shared < Math.min(line.length, other.length) / 2) return visible(line)
  return words.map(({ added, value }, at) =>
    added ? <mark key={at}>{visible(value)}</mark> : visible(value),
  )
}
