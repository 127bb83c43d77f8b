import { useRef, useState } from 'preact/hooks'
import type { InboxItem } from '../../src/inspect/inbox.ts'
import type { Loaded } from '../lib/data.ts'
import { visible } from '../lib/format.ts'
import { link } from '../lib/place.ts'
import { Empty, Problem } from '../ui/notices.tsx'
import { PendingCard } from './pending.tsx'

const PAGE = 100

const keyOf = ({ run, id }: InboxItem) => `${run} ${id}`

export function Inbox({ inbox: { data, error } }: { inbox: Loaded<InboxItem[]> }) {
  // A new item joins at the end, so that it never takes the place of one that is about to be approved.
  const places = useRef(new Map<string, number>()).current
  const placeOf = (item: InboxItem) => places.get(keyOf(item)) ?? places.size
  for (const item of data ?? []) places.set(keyOf(item), placeOf(item))
  const items = data?.toSorted((a, b) => placeOf(a) - placeOf(b))
  const [shown, setShown] = useState(PAGE)
  const more = (items?.length ?? 0) - shown

  return (
    <div class="stack">
      <h1>Inbox</h1>
      <Problem error={error} />
      {items?.length === 0 && (
        <Empty title="Nothing waits for you">
          A run comes here when it needs an approval, has a question, or can't tell whether an effect
          happened.
        </Empty>
      )}
      {items?.slice(0, shown).map((item) => (
        <PendingCard key={keyOf(item)} run={item.run} item={item}>
          <a class="line" href={link(['runs', item.run])}>
            {item.app} · {visible(item.task)}
          </a>
        </PendingCard>
      ))}
      {more > 0 && (
        <button type="button" onClick={() => setShown(shown + PAGE)}>
          Show more of the {more} that wait behind these
        </button>
      )}
    </div>
  )
}
