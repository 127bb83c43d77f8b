import { textOf } from '../../src/core/json.ts'
import type { EvalRecord } from '../../src/harness/evals.ts'
import type { FailureGroup } from '../../src/harness/tally.ts'
import { ago, costOf, percent, plural, tokensOf, visible } from '../lib/format.ts'
import { link } from '../lib/place.ts'
import { Facts } from '../ui/facts.tsx'
import { Fold } from '../ui/fold.tsx'
import { Empty } from '../ui/notices.tsx'
import { Feed } from './feed.tsx'

export function Evals({ app }: { app: string }) {
  const empty = (
    <Empty title="No evals yet">
      <code>pawl eval APP --tasks FILE</code> measures the app, with no side effects, and its result appears
      here.
    </Empty>
  )
  return (
    <Feed<EvalRecord>
      app={app}
      of="evals"
      empty={empty}
      card={(it) => <Eval key={`${it.id} ${it.at}`} {...it} />}
    />
  )
}

function Eval(evaluation: EvalRecord) {
  const { passRate, passed, tasks, errors, interval, usage, failures, inconclusive } = evaluation
  const [low, high] = interval
  return (
    <section class="card padded stack" aria-label="Eval" tabIndex={-1} data-row>
      <div class="row">
        <h2 class="rate">{percent(passRate)}</h2>
        <span>
          {passed} of {plural(tasks - errors, 'task')} passed{' '}
          <span class="muted">
            (95% interval {percent(low)} to {percent(high)})
          </span>
        </span>
        <span class="grow figure muted">{ago(evaluation.at)}</span>
      </div>
      <div class="meter" aria-hidden="true">
        <span style={{ left: `${100 * low}%`, width: `${100 * (high - low)}%` }} />
        <b style={{ left: `${100 * passRate}%` }} />
      </div>
      {inconclusive && <p class="problem prose">{inconclusive}</p>}
      <Facts
        of={{
          Harness: evaluation.revision ?? 'As written',
          Model: evaluation.model,
          'Without a score': errors || undefined,
          Tokens: tokensOf(usage),
          Cost: costOf(usage),
        }}
      />
      {failures.length > 0 && (
        <div>
          {failures.map((group) => (
            <Fold
              key={group.cause}
              title={group.cause.replaceAll('_', ' ')}
              note={plural(group.count, 'task')}
              body={() => group.examples.map(Example)}
            />
          ))}
        </div>
      )}
    </section>
  )
}

function Example({ run, input, expected, answer, reason }: FailureGroup['examples'][number]) {
  return (
    <div key={run} class="example">
      <a class="prose" href={link(['runs', run])}>
        {visible(input)}
      </a>
      <Facts
        of={{
          Expected: expected === undefined ? undefined : visible(textOf(expected)),
          Answer: answer && visible(answer),
          Why: visible(reason),
        }}
      />
    </div>
  )
}
