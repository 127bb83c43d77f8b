import type { Effect } from '../../src/inspect/effects.ts'
import { useData } from '../lib/data.ts'
import { visible } from '../lib/format.ts'
import { address, near, type Place } from '../lib/place.ts'
import { Badge } from '../ui/badge.tsx'
import { Facts } from '../ui/facts.tsx'
import { Empty, Problem } from '../ui/notices.tsx'
import { stepLink } from './step.tsx'

const PAGE = 50

export function Effects({ id, version, place }: { id: string; version: number; place: Place }) {
  const path = address(['runs', id, 'effects'], { before: place.query.before, limit: PAGE })
  const { data: effects, error } = useData<Effect[]>(path, { version })
  return (
    <>
      <Problem error={error} />
      {effects?.length === 0 && (
        <Empty title="No effects">
          A call that changes something outside appears here. Until one does, the run can be rewound to any
          step.
        </Empty>
      )}
      {effects?.map((effect) => (
        <EffectCard key={effect.operation} id={id} effect={effect} />
      ))}
      {effects?.length === PAGE && <a href={near(place, { before: effects.at(-1)?.seq })}>Earlier effects</a>}
    </>
  )
}

function EffectCard({ id, effect }: { id: string; effect: Effect }) {
  const { name, state, seq, input, result, barrier } = effect
  return (
    <section class="card padded stack" aria-label={name}>
      <div class="row">
        <h2>{name}</h2>
        <Badge word={state} />
        <a class="grow figure" href={stepLink(id, seq)} data-row>
          Step {seq}
        </a>
      </div>
      <div class="stack close">
        {Object.entries({ input, result }).map(
          ([label, text]) =>
            text && (
              <div key={label} class="message">
                <span class="label">{label}</span>
                <pre class="block">{visible(text)}</pre>
              </div>
            ),
        )}
      </div>
      <Facts
        of={{
          Kind: effect.kind,
          Attempts: effect.attempts,
          Decisions: effect.decisions.join(', ') || undefined,
          'Rewind barrier': barrier ? <a href={stepLink(id, barrier)}>Step {barrier}</a> : 'None',
          Operation: <code>{effect.operation}</code>,
        }}
      />
    </section>
  )
}
