import type { Candidate } from '../../src/core/state.ts'
import type { RunView } from '../../src/runtime/views.ts'
import { visible } from '../lib/format.ts'
import { near, type Place } from '../lib/place.ts'
import { Badge } from '../ui/badge.tsx'
import { Block } from '../ui/block.tsx'
import { Diff } from '../ui/diff.tsx'
import { Empty, Problem } from '../ui/notices.tsx'
import { Lineage } from './lineage.tsx'
import { useBody } from './step.tsx'

const NOTHING = 'none'

export function Candidates({ run: { id, candidates }, place }: { run: RunView; place: Place }) {
  const chosen = candidates.find(({ ref }) => ref.handle === place.query.candidate) ?? candidates.at(-1)
  if (!chosen) {
    return (
      <Empty title="No candidates yet">
        Each answer or draft appears here, with every rule's verdict and what changed between versions.
      </Empty>
    )
  }
  return (
    <>
      <Lineage candidates={candidates} chosen={chosen} place={place} />
      <div class="halves">
        <Verdicts candidate={chosen} />
        <Content id={id} candidates={candidates} chosen={chosen} place={place} />
      </div>
    </>
  )
}

function Verdicts({ candidate: { ref, validations } }: { candidate: Candidate }) {
  const results = validations.at(-1)?.results
  return (
    <section class="card padded stack" aria-label="Verdicts">
      <h2>Verdicts on {ref.handle}</h2>
      {!results && <p class="muted">No report has listed it, so no rule has read it.</p>}
      {results?.map(({ rule_id, scope, verdict, reason }) => (
        <div key={rule_id} class="verdict">
          <Badge word={verdict} />
          <div>
            <b>{rule_id}</b> <small class="muted">{scope}</small>
            {reason && <p class="prose muted">{visible(reason)}</p>}
            {verdict === 'not_run' && <p class="muted">An earlier rule had already failed.</p>}
          </div>
        </div>
      ))}
    </section>
  )
}

function Content(props: { id: string; candidates: Candidate[]; chosen: Candidate; place: Place }) {
  const { id, candidates, chosen, place } = props
  const parent = candidates.find(({ ref }) => ref.id === chosen.ref.parent)?.ref.handle
  const against = place.query.against ?? parent ?? NOTHING
  const after = useBody(id, chosen.ref.handle)
  const before = useBody(id, against === NOTHING ? undefined : against)
  const others = candidates.filter((other) => other !== chosen).map(({ ref }) => ref.handle)

  return (
    <section class="card padded stack" aria-label="Content">
      <div class="row">
        <h2 class="grow">Text of {chosen.ref.handle}</h2>
        {others.length > 0 && (
          <select
            aria-label="Compare with"
            value={against}
            onChange={({ currentTarget }) => location.replace(near(place, { against: currentTarget.value }))}
          >
            <option value={NOTHING}>As it is</option>
            {others.map((handle) => (
              <option key={handle} value={handle}>
                Changes since {handle}
              </option>
            ))}
          </select>
        )}
      </div>
      <Problem error={after.error ?? before.error} />
      {after.data && against === NOTHING && <Block value={after.data.content} />}
      {after.data && before.data && <Diff before={before.data.content} after={after.data.content} />}
    </section>
  )
}
