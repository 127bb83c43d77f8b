import type { ComponentChildren } from 'preact'
import type { PendingItem } from '../../src/runtime/result.ts'
import { post } from '../lib/api.ts'
import { duration, pretty, visible } from '../lib/format.ts'
import { address } from '../lib/place.ts'
import { Ask, fieldsOf, useAction } from '../ui/action.tsx'
import { Block } from '../ui/block.tsx'
import { Problem } from '../ui/notices.tsx'

interface Deciding {
  item: PendingItem
  decide(verb: 'approve' | 'deny' | 'answer' | 'settle', body?: object): Promise<unknown>
}

const KINDS = {
  approval: {
    Form: Approval,
    title: (name: string) => (name === 'adopt' ? 'Adopt this result?' : `Allow ${name}?`),
  },
  question: { Form: Question, title: () => 'The agent asks' },
  outcome_unknown: { Form: Unknown, title: (name: string) => `Did ${name} happen?` },
}

export function PendingCard(props: { run: string; item: PendingItem; children?: ComponentChildren }) {
  const { run, item, children } = props
  const { Form, title } = KINDS[item.kind]
  const left = item.expiresAt && item.expiresAt - Date.now()
  return (
    <section class="card padded stack accented wait" aria-label={title(item.name)} tabIndex={-1} data-row>
      <div>
        <div class="row">
          <h2 class="grow">{title(item.name)}</h2>
          {!!left && <small class="muted">{left > 0 ? `Expires in ${duration(left)}` : 'Expired'}</small>}
        </div>
        {children}
      </div>
      <Form
        item={item}
        decide={(verb, body) => post(address(['runs', run, 'pending', item.id, verb]), body)}
      />
    </section>
  )
}

function Approval({ item, decide }: Deciding) {
  const { busy, error, run } = useAction()
  // The next card moves up as this one goes, and the second half of a double click must not approve it.
  const approve = ({ detail: clicks }: MouseEvent) => clicks < 2 && run(() => decide('approve'))
  return (
    <>
      <Block value={item.input} />
      <Problem error={error} />
      <div class="row">
        <button type="button" class="primary" disabled={busy} onClick={approve}>
          Approve
        </button>
        {item.name !== 'adopt' && (
          <Ask
            label="Edit"
            title={`Change the arguments of ${item.name}`}
            confirm="Approve with these"
            act={async ({ input = '' }) => decide('approve', { input: JSON.parse(input) })}
          >
            <textarea
              name="input"
              class="code"
              rows={8}
              aria-label="Arguments"
              defaultValue={pretty(item.input)}
            />
          </Ask>
        )}
        <Ask
          label="Deny"
          title={`Deny ${item.name}`}
          kind="danger"
          act={({ reason }) => decide('deny', { reason: reason || undefined })}
        >
          <label>
            A reason for the agent (optional)
            <textarea name="reason" rows={3} />
          </label>
        </Ask>
      </div>
    </>
  )
}

function Question({ item, decide }: Deciding) {
  const { busy, error, run } = useAction()
  const submit = (event: SubmitEvent) => {
    const fields = fieldsOf(event)
    run(() => decide('answer', fields))
  }
  return (
    <>
      <p class="prose">{visible(item.reason ?? '')}</p>
      <Problem error={error} />
      <form class="row" onSubmit={submit}>
        <input name="answer" class="grow" aria-label="Your answer" placeholder="Your answer" required />
        <button type="submit" class="primary" disabled={busy}>
          Answer
        </button>
      </form>
    </>
  )
}

function Unknown({ item, decide }: Deciding) {
  return (
    <>
      <p class="prose">
        {visible(item.reason ?? '')} Pawl will not risk doing it twice. Look in the target system for
        operation <code>{item.operationId}</code>.
      </p>
      <Block value={item.input} />
      <div class="row">
        <Ask
          label="It happened"
          title={`Record ${item.name} as done`}
          confirm="Record as done"
          act={({ result }) => decide('settle', { done: true, result: result || undefined })}
        >
          <label>
            Its result, for the agent (optional)
            <textarea name="result" rows={3} />
          </label>
        </Ask>
        <Ask
          label="It did not happen"
          title={`Record ${item.name} as not done`}
          confirm="Record as not done"
          kind="danger"
          act={() => decide('settle', { done: false })}
        >
          <p>
            When the run goes on, it performs this. If the first attempt did land, it will have happened
            twice.
          </p>
        </Ask>
      </div>
    </>
  )
}
