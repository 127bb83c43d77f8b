import './runs.css'
import type { ListedRun } from '../../src/runtime/views.ts'
import { useData } from '../lib/data.ts'
import { ago, costOf, tokensOf, visible } from '../lib/format.ts'
import { address, link, near, type Place } from '../lib/place.ts'
import { Badge } from '../ui/badge.tsx'
import { Empty, Problem } from '../ui/notices.tsx'
import { NewRun } from './new-run.tsx'

const PAGE = 50
const STATUSES = ['running', 'waiting', 'queued', 'stopped', 'blocked', 'completed', 'failed', 'cancelled']

export function Runs({ place }: { place: Place }) {
  const { search, status, before } = place.query
  const path = address(['runs'], { search, status, before, limit: PAGE + 1 })
  const { data, error } = useData<ListedRun[]>(path, { every: 1000, keep: true })
  const runs = data?.slice(0, PAGE)
  const filter = (event: Event) => {
    const { name, value } = event.target as HTMLInputElement
    location.replace(near(place, { [name]: value, before: undefined }))
  }

  return (
    <div class="stack">
      <div class="row">
        <h1 class="grow">Runs</h1>
        <NewRun />
      </div>
      <search class="row filters">
        <input
          type="search"
          name="search"
          class="grow"
          placeholder="Search task, app, id"
          aria-label="Search"
          maxLength={200}
          value={search ?? ''}
          onInput={filter}
        />
        <select name="status" aria-label="Status" value={status ?? ''} onChange={filter}>
          <option value="">Any status</option>
          {STATUSES.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </search>
      <Problem error={error} />
      {runs?.length === 0 && <NoRuns filtered={!!(search || status || before)} />}
      {!!runs?.length && <RunList runs={runs} />}
      <div class="row end">
        {before && <a href={near(place, { before: undefined })}>Newest</a>}
        {!!data && data.length > PAGE && <a href={near(place, { before: runs?.at(-1)?.id })}>Older</a>}
      </div>
    </div>
  )
}

function RunList({ runs }: { runs: ListedRun[] }) {
  return (
    <div class="card list runs">
      <div class="heading" aria-hidden="true">
        <span>Status</span>
        <span>Task</span>
        <span class="figure">Tokens</span>
        <span class="figure">Cost</span>
        <span class="figure">Updated</span>
      </div>
      {runs.map(({ id, status, task, app, usage, updatedAt }) => (
        <a key={id} href={link(['runs', id])} data-row>
          <Badge word={status} />
          <span class="task">
            <span class="line">{visible(task)}</span>
            <small class="line muted">
              {app} · {id}
            </small>
          </span>
          <span class="figure" data-unit="tokens">
            {tokensOf(usage)}
          </span>
          <span class="figure" data-unit="cost">
            {costOf(usage)}
          </span>
          <span class="figure muted">{ago(updatedAt)}</span>
        </a>
      ))}
    </div>
  )
}

function NoRuns({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty title="No run matches">
      A search looks at the id, the app and the start of the task. <a href={link([])}>Show all runs</a>
    </Empty>
  ) : (
    <Empty title="No runs yet">
      Start one with <code>pawl run APP TASK</code> on this store, and it appears here at once.
    </Empty>
  )
}
