import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'

/** A section that costs nothing until it is opened. */
export function Fold({ title, note, body }: { title: string; note?: string; body(): ComponentChildren }) {
  const [open, setOpen] = useState(false)
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {title} {note && <span class="muted">{note}</span>}
      </summary>
      {open && <div class="stack">{body()}</div>}
    </details>
  )
}
