import type { ComponentChildren } from 'preact'
import { useData } from '../lib/data.ts'
import { address } from '../lib/place.ts'
import { Problem } from '../ui/notices.tsx'

interface Props<Item> {
  app: string
  of: 'evals' | 'races' | 'cycles'
  empty: ComponentChildren
  card(item: Item): ComponentChildren
}

/** One of an app's logs, newest first and live. */
export function Feed<Item>({ app, of, empty, card }: Props<Item>) {
  const { data: items, error } = useData<Item[]>(address(['apps', app, of]), { every: 1000 })
  return (
    <>
      <Problem error={error} />
      {items?.length === 0 ? empty : items?.map(card)}
    </>
  )
}
