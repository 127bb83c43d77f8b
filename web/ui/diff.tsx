import { type Change, diffLines, diffWordsWithSpace } from 'diff'
import { useMemo } from 'preact/hooks'
import { visible } from '../lib/format.ts'

/** Milliseconds after which two texts are shown as wholly different. */
const PATIENCE = 200

/** Lines that went and came. Within a line that was rewritten, the words that differ are marked. */
export function Diff({ before, after }: { before: string; after: string }) {
  const lines = useMemo(() => changesOf(before, after), [before, after])
  return (
    <div class="diff">
      {lines.map((change, index) => {
        if (!change.added && !change.removed) return <div key={index}>{visible(change.value)}</div>
        const [Line, other] = change.added
          ? (['ins', lines[index - 1]] as const)
          : (['del', lines[index + 1]] as const)
        const rewritten = other && (other.added || other.removed)
        return (
          <Line key={index}>{rewritten ? marked(change.value, other.value) : visible(change.value)}</Line>
        )
      })}
    </div>
  )
}

function changesOf(before: string, after: string): Pick<Change, 'value' | 'added' | 'removed'>[] {
  return (
    diffLines(before, after, { ignoreNewlineAtEof: true, timeout: PATIENCE }) ?? [
      { value: before, added: false, removed: true },
      { value: after, added: true, removed: false },
    ]
  )
}

function marked(text: string, other: string) {
  const words = diffWordsWithSpace(other, text, { timeout: PATIENCE })?.filter((part) => !part.removed) ?? []
  const shared = words.reduce((sum, { added, value }) => sum + (added ? 0 : value.length), 0)
  // Marks on nearly every word would only be noise.
  if (shared < Math.min(text.length, other.length) / 2) return visible(text)
  return words.map(({ added, value }, index) =>
    added ? <mark key={index}>{visible(value)}</mark> : visible(value),
  )
}
