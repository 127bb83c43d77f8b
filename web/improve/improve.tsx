import './improve.css'
import { useData } from '../lib/data.ts'
import { link, type Place } from '../lib/place.ts'
import { Empty, Problem } from '../ui/notices.tsx'
import { Tabs } from '../ui/tabs.tsx'
import { Cycles } from './cycles.tsx'
import { Evals } from './evals.tsx'
import { Races } from './races.tsx'
import { Revisions } from './revisions.tsx'

const VIEWS = { revisions: Revisions, races: Races, evals: Evals, cycles: Cycles }

export function Improve({ place }: { place: Place }) {
  const { data: loaded, error } = useData<{ id: string }[]>('apps')
  const apps = loaded ?? []
  const [, app = apps[0]?.id, tab = 'revisions'] = place.path
  const [, View = Revisions] = Object.entries(VIEWS).find(([name]) => name === tab) ?? []

  return (
    <div class="stack">
      <div class="row">
        <h1 class="grow">Improve {apps.length === 1 && <span class="muted">{app}</span>}</h1>
        {apps.length > 1 && (
          <select
            aria-label="App"
            value={app}
            onChange={({ currentTarget }) => location.assign(link(['improve', currentTarget.value, tab]))}
          >
            {apps.map(({ id }) => (
              <option key={id}>{id}</option>
            ))}
          </select>
        )}
      </div>
      <Problem error={error} />
      {loaded && !app && (
        <Empty title="This server has no app">
          Start it as <code>pawl serve APP</code> to see that app's evals, races and revisions.
        </Empty>
      )}
      {app && (
        <>
          <Tabs
            label="Views of the harness"
            tabs={Object.keys(VIEWS).map((title) => ({
              title,
              href: link(['improve', app, title]),
              current: title === tab,
            }))}
          />
          <View key={app} app={app} />
        </>
      )}
    </div>
  )
}
