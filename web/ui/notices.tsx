import type { ComponentChildren } from 'preact'
import type { Failure } from '../../src/core/errors.ts'

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <div>{children}</div>
    </div>
  )
}

export function Problem({ error }: { error: Failure | undefined }) {
  if (!error) return null
  return (
    <div class="problem" role="alert">
      <p class="prose">{error.message}</p>
      {error.hint && <p class="prose muted">{error.hint}</p>}
    </div>
  )
}
