import type { RunView, TraceView } from '../../src/runtime/views.ts'
import { visible } from '../lib/format.ts'
import { link, type Place } from '../lib/place.ts'
import { toneOf } from '../ui/badge.tsx'

const REVIEWS = { accept: 'accepted', revise: 'sent back', reject: 'rejected' }

/** Who works for whom. Choosing a trace narrows the timeline to it. */
export function TraceTree({ run, place }: { run: RunView; place: Place }) {
  const children = new Map<string | undefined, (Omit<TraceView, 'status'> & { status: string })[]>()
  for (const { status, ...rest } of run.traces) {
    const trace = { ...rest, status: status === 'working' && run.status !== 'running' ? 'paused' : status }
    if (!children.get(trace.parent)?.push(trace)) children.set(trace.parent, [trace])
  }

  const branch = (parent?: string) =>
    children.has(parent) && (
      <ul>
        {children.get(parent)?.map(({ id, role, status, review, contract }) => (
          <li key={id}>
            <a href={link(place.path, { trace: id })} aria-current={id === place.query.trace}>
              <span class="row tight">
                <span class={`dot ${toneOf(status)}`} />
                <b class="line">{role}</b>
                <span class="muted grow">{id}</span>
                <small class="muted">{review ? REVIEWS[review.decision] : status}</small>
              </span>
              {parent && <small class="line muted">{visible(contract.objective.slice(0, 200))}</small>}
            </a>
            {branch(id)}
          </li>
        ))}
      </ul>
    )

  return (
    <nav class="tree" aria-label="Traces">
      <a href={link(place.path)} aria-current={!place.query.trace}>
        All traces
      </a>
      {branch()}
    </nav>
  )
}
