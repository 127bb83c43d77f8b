import './app.css'
import { useEffect, useRef } from 'preact/hooks'
import type { InboxItem } from '../src/inspect/inbox.ts'
import { Improve } from './improve/improve.tsx'
import { Inbox } from './inbox/inbox.tsx'
import { useData } from './lib/data.ts'
import { link, type Place, usePlace } from './lib/place.ts'
import { RunPage } from './run/run.tsx'
import { Runs } from './runs/runs.tsx'
import { SignIn } from './sign-in.tsx'
import { Empty } from './ui/notices.tsx'
import { ThemeSwitch } from './ui/theme-switch.tsx'

const SECTIONS = { runs: 'Runs', inbox: 'Inbox', improve: 'Improve' }

export function App() {
  const place = usePlace()
  const [section = 'runs', subject] = place.path
  const inbox = useData<InboxItem[]>('inbox', { every: 2000 })
  const waiting = inbox.data?.length ?? 0
  const main = useRef<HTMLElement>(null)

  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ''}${subject ?? section} · Pawl`
  }, [waiting, section, subject])
  useEffect(() => {
    main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [section, subject])

  return (
    <>
      <header class="bar">
        <a class="brand" href={link([])}>
          <img src="pawl.svg" alt="" width="22" height="22" />
          Pawl
        </a>
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([name, title]) => (
            <a key={name} href={link([name])} aria-current={name === section && 'page'}>
              {title}
              {name === 'inbox' && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <ThemeSwitch />
      </header>
      <main ref={main} tabIndex={-1}>
        {inbox.error?.code === 'unauthorized' ? <SignIn /> : <Section place={place} inbox={inbox} />}
      </main>
    </>
  )
}

function Section({ place, inbox }: { place: Place } & Parameters<typeof Inbox>[0]) {
  const [section = 'runs', id] = place.path
  if (section === 'runs') return id ? <RunPage key={id} id={id} place={place} /> : <Runs place={place} />
  if (section === 'inbox') return <Inbox inbox={inbox} />
  if (section === 'improve') return <Improve place={place} />
  return (
    <Empty title="There is no such page">
      Go to the <a href={link([])}>list of runs</a>.
    </Empty>
  )
}
