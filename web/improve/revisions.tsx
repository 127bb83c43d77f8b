import type { HarnessDifference } from '../../src/harness/describe.ts'
import type { HarnessStatus, RevisionView } from '../../src/harness/manage.ts'
import { post } from '../lib/api.ts'
import { useData } from '../lib/data.ts'
import { ago } from '../lib/format.ts'
import { address, link } from '../lib/place.ts'
import { Ask } from '../ui/action.tsx'
import { Badge } from '../ui/badge.tsx'
import { Diff } from '../ui/diff.tsx'
import { Facts } from '../ui/facts.tsx'
import { Empty, Problem } from '../ui/notices.tsx'
import { gainText } from './races.tsx'

export function Revisions({ app }: { app: string }) {
  const { data: status, error } = useData<HarnessStatus>(address(['apps', app, 'harness']), { every: 2000 })
  if (!status) return <Problem error={error} />
  const revisions = [...status.stack, ...status.available].reverse()
  return (
    <>
      <Problem error={error} />
      {revisions.length === 0 ? (
        <Empty title="No revision is certified yet">
          <code>pawl improve APP --tasks FILE</code> proposes edits and races them on held-out tasks. A winner
          appears here, ready to apply.
        </Empty>
      ) : (
        <div class="row">
          <p class="grow" role="status">
            New runs get {status.revision ? <b>{status.revision}</b> : 'the harness as it was written'}.
          </p>
          {status.revision && (
            <Ask
              label="Roll back"
              title="Undo the last apply?"
              kind="danger"
              act={() => act(app, 'rollback')}
            >
              <p>New runs get the harness exactly as it was before. Runs under way keep theirs.</p>
            </Ask>
          )}
        </div>
      )}
      {revisions.map((it) => (
        <Revision key={it.id} app={app} revision={it} active={status.stack.includes(it)} />
      ))}
      {status.history.length > 0 && <History history={status.history} />}
    </>
  )
}

const act = (app: string, verb: string, body?: object) => post(address(['apps', app, 'harness', verb]), body)

function Revision({ app, revision, active }: { app: string; revision: RevisionView; active: boolean }) {
  const { id, parent, model, stale, edits } = revision
  const suspended = edits.filter((edit) => edit.suspended).map(({ operation }) => operation)
  const changes = <Changes app={app} revision={id} />
  return (
    <section
      class={`card padded stack ${active ? 'accented good' : ''}`}
      aria-label={id}
      tabIndex={-1}
      data-row
    >
      <div class="row">
        <h2>{id}</h2>
        <Badge word={active ? 'active' : 'certified'} tone={active ? 'good' : 'busy'} />
        {stale && <Badge word="stale" />}
        <span class="grow" />
        {!active && (
          <Ask
            label="Apply"
            title={`Apply ${id}?`}
            kind="primary"
            act={({ read }) => act(app, 'apply', { revision: id, allowScripts: !!read })}
          >
            {changes}
            <p>New runs on {model} get this change. Runs under way keep what they have.</p>
            {edits.some(({ component }) => component === 'scripts') && (
              <label class="row">
                <input type="checkbox" name="read" required /> I have read the script that it adds
              </label>
            )}
          </Ask>
        )}
      </div>
      {stale && (
        <p class="muted">The app has changed since this was certified. Race it again to renew that.</p>
      )}
      {changes}
      <Facts
        of={{
          'Gain in score': <a href={link(['improve', app, 'races'])}>{gainText(revision)}</a>,
          Model: model,
          'Stacks on': parent ?? undefined,
          'Suspended edits': suspended.join(', ') || undefined,
        }}
      />
    </section>
  )
}

function Changes({ app, revision }: { app: string; revision: string }) {
  const { data, error } = useData<HarnessDifference[]>(address(['apps', app, 'harness', 'diff', revision]))
  return (
    <>
      <Problem error={error} />
      {data?.map(({ target, before, after }) => (
        <div key={target} class="stack close">
          <span class="label">{target}</span>
          <Diff before={before} after={after} />
        </div>
      ))}
    </>
  )
}

function History({ history }: Pick<HarnessStatus, 'history'>) {
  return (
    <section class="stack close" aria-label="History">
      <h2>History</h2>
      <ol class="card list history">
        {history.toReversed().map(({ type, at, by, revision }) => (
          <li key={`${at} ${type}`}>
            <span>
              {type === 'applied' ? 'Applied' : 'Rolled back to'}{' '}
              <b>{revision ?? 'the harness as written'}</b> <span class="muted">by {by}</span>
            </span>
            <span class="figure muted">{ago(at)}</span>
          </li>
        ))}
      </ol>
    </section>
  )
}
