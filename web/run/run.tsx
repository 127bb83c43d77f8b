import './run.css'
import { useReducer } from 'preact/hooks'
import type { Timeline as Page } from '../../src/inspect/timeline.ts'
import type { RunView } from '../../src/runtime/views.ts'
import { PendingCard } from '../inbox/pending.tsx'
import { useData } from '../lib/data.ts'
import { address, link, type Place } from '../lib/place.ts'
import { Problem } from '../ui/notices.tsx'
import { Tabs } from '../ui/tabs.tsx'
import { Candidates } from './candidates.tsx'
import { Effects } from './effects.tsx'
import { Header, Outcome } from './header.tsx'
import { Progress } from './progress.tsx'
import { heard, useStream } from './stream.ts'
import { Timeline } from './timeline.tsx'
import { TraceTree } from './tree.tsx'

export function RunPage({ id, place }: { id: string; place: Place }) {
  const tab = place.path[2] ?? 'timeline'
  const { trace, before } = tab === 'timeline' ? place.query : ({} as Place['query'])
  const [{ seq: version, drafts }, hear] = useReducer(heard, { seq: 0, drafts: {} })

  // The timeline needs no fold, so it is asked for first and is on the screen while the rest is worked out.
  const timeline = useData<Page>(address(['runs', id, 'timeline'], { trace, before }), {
    version,
    keep: true,
  })
  const page = timeline.data
  // An owner that dies writes no event.
  const { data: run, error } = useData<RunView>(page && address(['runs', id]), { version, every: 5000 })
  useStream(id, page?.length, hear)
  if (!page) return <Problem error={timeline.error} />

  const tabs = Object.entries({
    timeline: undefined,
    candidates: run?.candidates.length,
    progress: run?.traces.reduce((sum, { progress }) => sum + progress.length, 0),
    effects: undefined,
  }).map(([name, count]) => ({ title: name, href: link(['runs', id, name]), current: name === tab, count }))

  return (
    <div class="stack">
      <Header id={id} page={page} run={run} />
      <Problem error={error ?? timeline.error} />
      {run?.pending.map((item) => (
        <PendingCard key={item.id} run={id} item={item} />
      ))}
      <Tabs label="Views of the run" tabs={tabs} />
      {tab === 'timeline' && run && <Outcome run={run} />}
      {tab === 'timeline' && (
        <div class="split">
          <aside>{run && <TraceTree run={run} place={place} />}</aside>
          <Timeline id={id} page={page} drafts={drafts} place={place} />
        </div>
      )}
      {tab === 'candidates' && run && <Candidates run={run} place={place} />}
      {tab === 'progress' && run && <Progress traces={run.traces} />}
      {tab === 'effects' && <Effects id={id} version={version} place={place} />}
    </div>
  )
}
