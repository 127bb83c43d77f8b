import type { Metrics } from '../../src/improve/cycle/events.ts'
import type { CycleTrial, CycleView } from '../../src/inspect/cycles.ts'
import { ago, compact } from '../lib/format.ts'
import { link } from '../lib/place.ts'
import { Badge } from '../ui/badge.tsx'
import { Block } from '../ui/block.tsx'
import { Empty } from '../ui/notices.tsx'
import { Feed } from './feed.tsx'

const REASONS: Record<string, string> = {
  'observe-only': 'The cycle only observes, so the run was left as it was.',
  'cost-limit': 'The cycle spent its token budget.',
  'low-evidence': 'No edit did clearly better than its controls.',
  regression: 'An edit did worse than its controls.',
}

export function Cycles({ app }: { app: string }) {
  const empty = (
    <Empty title="No in-run cycles yet">
      Give the app an <code>improve</code> block. When a run keeps failing, Pawl then tries edits beside it,
      and each trial appears here.
    </Empty>
  )
  return <Feed<CycleView> app={app} of="cycles" empty={empty} card={(it) => <Cycle key={it.id} {...it} />} />
}

function Cycle({ run, at, outcome, reason, trials }: CycleView) {
  return (
    <section class="card padded stack" aria-label="Cycle" tabIndex={-1} data-row>
      <div class="row">
        <h2>
          Cycle in <a href={link(['runs', run])}>{run}</a>
        </h2>
        <Badge word={outcome} />
        <span class="grow figure muted">{ago(at)}</span>
      </div>
      {outcome === 'admitted' && (
        <p>The edit held for that run only. It must win a race before later runs can get it.</p>
      )}
      {reason && <p class="prose">{REASONS[reason] ?? reason}</p>}
      {trials.length > 0 && <div class="halves trials">{trials.map(Trial)}</div>}
    </section>
  )
}

function Trial({ id, operation, content, treatment, controls, gate }: CycleTrial) {
  return (
    <div key={id} class="stack close">
      <div class="row">
        <b>{operation}</b>
        {gate?.admitted && <Badge word="passed the gate" tone="good" />}
        {gate?.admissible === false && <Badge word={gate.admissibilityCode} tone="bad" />}
      </div>
      {content && <Block value={content} />}
      {typeof treatment === 'string' ? (
        <p class="prose muted">It could not be tried: {treatment}</p>
      ) : (
        <table class="arms">
          <thead>
            <tr class="label">
              {['Arm', 'Done', 'Failures', 'Steps', 'Tokens'].map((title) => (
                <th key={title}>{title}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {arm('With the edit', treatment)}
            {controls.map((control, index) => arm(`Control ${index + 1}`, control))}
          </tbody>
        </table>
      )}
    </div>
  )
}

const arm = (name: string, { completion, toolFailures, stepCount, tokenCost }: Metrics) => (
  <tr key={name}>
    <td>{name}</td>
    <td>{completion ? 'yes' : 'no'}</td>
    <td>{toolFailures}</td>
    <td>{stepCount}</td>
    <td>{compact(tokenCost)}</td>
  </tr>
)
