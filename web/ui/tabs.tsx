export interface Tab {
  title: string
  href: string
  current: boolean
  count?: number
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }) {
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map(({ title, href, current, count }) => (
        <a key={title} href={href} aria-current={current && 'page'}>
          {title}
          {!!count && <span class="muted">{count}</span>}
        </a>
      ))}
    </nav>
  )
}
