import type { InboxItem } from '../../src/inspect/inbox.ts'
import type { Loaded } from '../lib/data.ts'
import { visible } from '../lib/format.ts'
import { link } from '../lib/place.ts'
import { Empty, Problem } from '../ui/notices.tsx'
import { PendingCard } from './pending.tsx'

export function Inbox({ inbox: { data: items, error } }: { inbox: Loaded<InboxItem[]> }) {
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
      {items?.map((item) => (
        <PendingCard key={`${item.run} ${item.id}`} run={item.run} item={item}>
          <a class="line" href={link(['runs', item.run])}>
            {item.app} · {visible(item.task)}
          </a>
        </PendingCard>
      ))}
    </div>
  )
}
