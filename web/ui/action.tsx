import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { type Failure, failureOf } from '../../src/core/errors.ts'
import { Problem } from './notices.tsx'

export type Fields = Record<string, string | undefined>

export function fieldsOf(event: SubmitEvent): Fields {
  event.preventDefault()
  return Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Fields
}

/** Runs one request at a time, and keeps the reason if it is refused. */
export function useAction() {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: Failure }>({})
  async function run(work: () => Promise<unknown>): Promise<void> {
    setState({ busy: true })
    try {
      await work()
      setState({})
    } catch (thrown) {
      setState({ error: failureOf(thrown) })
    }
  }
  return { busy, error, run }
}

interface AskProps {
  label: string
  title: string
  /** The words of the button that does it, if they are not the label's. */
  confirm?: string
  kind?: 'primary' | 'danger'
  children: ComponentChildren
  act(fields: Fields): Promise<unknown>
}

/** A button that says what it will do, and takes any fields that it needs, before it acts. */
export function Ask(props: AskProps) {
  const [open, setOpen] = useState(false)
  return (
    <>
      <button type="button" class={props.kind === 'primary' ? 'primary' : ''} onClick={() => setOpen(true)}>
        {props.label}
      </button>
      {open && <Dialog {...props} onClose={() => setOpen(false)} />}
    </>
  )
}

function Dialog(props: AskProps & { onClose(): void }) {
  const { label, title, confirm = label, kind = 'primary', children, act, onClose } = props
  const dialog = useRef<HTMLDialogElement>(null)
  const { busy, error, run } = useAction()
  const close = () => dialog.current?.close()
  useLayoutEffect(() => dialog.current?.showModal(), [])

  const submit = (event: SubmitEvent) => {
    const fields = fieldsOf(event)
    run(() => act(fields).then(close))
  }
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        <Problem error={error} />
        <div class="row end">
          <button type="button" onClick={close}>
            Close
          </button>
          <button type="submit" class={kind} disabled={busy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  )
}
