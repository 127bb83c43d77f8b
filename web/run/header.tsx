import { DEFAULT_LIMITS } from '../../src/core/declaration.ts'
import { errorOf } from '../../src/core/errors.ts'
import type { Timeline } from '../../src/inspect/timeline.ts'
import type { RunResult } from '../../src/runtime/result.ts'
import type { RunView } from '../../src/runtime/views.ts'
import { post } from '../lib/api.ts'
import { costOf, plural, tokensOf, visible } from '../lib/format.ts'
import { address, link } from '../lib/place.ts'
import { Ask, useAction } from '../ui/action.tsx'
import { Badge } from '../ui/badge.tsx'
import { Block } from '../ui/block.tsx'
import { Facts } from '../ui/facts.tsx'
import { Problem } from '../ui/notices.tsx'

export function Header({ id, page, run }: { id: string; page: Timeline; run?: RunView }) {
  return (
    <header class="stack run-header">
      <div>
        <p class="row muted">
          {run && <Badge word={run.status} />}
          <span class="line">
            {page.app} · {id}
          </span>
        </p>
        <h1>{visible(page.task)}</h1>
      </div>
      <div class="row figures">
        {run && (
          <Facts
            of={{
              Model: run.models.join(', '),
              'Model calls': run.usage.modelCalls,
              'Tool calls': run.usage.toolCalls,
              Tokens: tokensOf(run.usage),
              Cost: costOf(run.usage),
              'Projection lag': run.projection?.lag || undefined,
            }}
          />
        )}
        {run && <Controls run={run} />}
      </div>
    </header>
  )
}

function Controls({ run: { id, status, error: failure } }: { run: RunView }) {
  const { busy, error, run } = useAction()
  async function act(verb: string, body?: object) {
    const result = await post<RunResult>(address(['runs', id, verb]), body)
    if (result.status === 'blocked' && result.error) throw errorOf(result.error)
  }
  const button = (label: string) => (
    <button type="button" disabled={busy} onClick={() => run(() => act(label.toLowerCase()))}>
      {label}
    </button>
  )
  const spent =
    failure?.code === 'limit_exceeded' &&
    Object.keys(DEFAULT_LIMITS).find((name) => failure.message.includes(` ${name} limit`))
  const ended = status === 'completed' || status === 'failed'
  return (
    <>
      <div class="row">
        {(status === 'running' || status === 'queued') && button('Stop')}
        {status === 'stopped' && button('Resume')}
        {spent && (
          <Ask
            label="Raise the limit"
            title="Go on with a higher limit"
            confirm="Resume"
            kind="primary"
            act={({ limit }) => act('resume', { limits: { [spent]: Number(limit) } })}
          >
            <label>
              The new {spent} limit, for this run
              <input name="limit" type="number" step="any" required />
            </label>
          </Ask>
        )}
        {ended && !spent && (
          <Ask label="Follow up" title="Add a turn" confirm="Send" act={(fields) => act('send', fields)}>
            <textarea name="task" rows={5} aria-label="Follow-up" required />
          </Ask>
        )}
        {!ended && status !== 'cancelled' && (
          <Ask label="Cancel run" title="Cancel this run?" kind="danger" act={() => act('cancel')}>
            <p>It ends for good, with every task that it delegated. Effects that have happened stay.</p>
          </Ask>
        )}
      </div>
      <Problem error={error} />
    </>
  )
}

/** The result and why it was accepted, or else what went wrong. */
export function Outcome({ run }: { run: RunView }) {
  if (run.status !== 'completed') return <Problem error={run.error} />
  const selected = run.traces[0]?.report?.selected
  const rules = run.candidates.find(({ ref }) => ref.handle === selected)?.validations.at(-1)?.results
  return (
    <section class="card padded stack accented good" aria-label="Result">
      <div class="row">
        <h2 class="grow">Result</h2>
        {rules && (
          <a href={link(['runs', run.id, 'candidates'], { candidate: selected })}>
            Accepted: {selected} passed {plural(rules.length, 'rule')}
          </a>
        )}
      </div>
      <Block value={run.output} />
    </section>
  )
}
