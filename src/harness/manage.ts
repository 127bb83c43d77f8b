import type { Application } from '../application/definition.ts'
import { PawlError } from '../core/errors.ts'
import type { Edit } from '../improve/edit.ts'
import type { Interval } from '../improve/intervals.ts'
import { verifyReport } from '../improve/race/report.ts'
import { type Host, whoIs } from '../runtime/host.ts'
import { chooseModels, type ModelOptions } from '../runtime/models.ts'
import {
  activeIn,
  activeRevisions,
  type HarnessChange,
  harnessFor,
  harnessLog,
  isSuspended,
  modelsName,
  type Revision,
} from '../runtime/revisions.ts'
import { compare, type HarnessDifference } from './describe.ts'
import { amend } from './logs.ts'
import { lineageOf, racedRevisions } from './revisions.ts'

export interface RevisionView {
  id: string
  parent: string | null
  /** Its edits reach only runs on this model. */
  model: string
  edits: (Edit & { suspended: boolean })[]
  /** The app has changed since it was certified. */
  stale: boolean
  /** The measured gain is biased upward. The interval is not. */
  gain?: number
  interval?: Interval
}

export interface HarnessStatus {
  app: string
  /** The active revision: the last of `stack`. */
  revision: string | null
  stack: RevisionView[]
  /** Certified, and not in force. */
  available: RevisionView[]
  history: { type: HarnessChange['type']; at: number; by: string; revision: string | null }[]
}

export async function status(host: Host, app: Application): Promise<HarnessStatus> {
  const { store } = host
  const { ref, declaration } = await host.registry.register(app)
  const changes = await store.readLog<HarnessChange>(harnessLog(ref.id))
  const active = activeIn(changes)
  const raced = await racedRevisions(store, ref.id)
  const idle = [...raced.values()].flatMap(({ revision, certified }) =>
    certified && !active.some(({ id }) => id === revision.id) ? revision : [],
  )
  const view = (revision: Revision): RevisionView => {
    const { id, parent, model, config } = revision
    const { gain, interval } = raced.get(id)?.report.standings.find((it) => it.revisionId === id) ?? {}
    const edits = revision.edits.map((edit, index) => ({
      ...edit,
      suspended: isSuspended(declaration, revision, index),
    }))
    return { id, parent, model, edits, stale: config !== ref.configHash, gain, interval }
  }
  const tipAfter = (count: number) => activeIn(changes.slice(0, count)).at(-1)?.id ?? null
  return {
    app: ref.id,
    revision: tipAfter(changes.length),
    stack: active.map(view),
    available: idle.map(view),
    history: changes.map(({ type, at, by }, index) => ({ type, at, by, revision: tipAfter(index + 1) })),
  }
}

/** What applying a revision would change. For one that is in force, what it changed. */
export async function diff(host: Host, app: Application, id: string): Promise<HarnessDifference[]> {
  const { ref, declaration } = await host.registry.register(app)
  const lineage = (await lineageOf(host.store, ref.id, id)).map(({ revision }) => revision)
  const active = await activeRevisions(host.store, ref.id)
  const base = lineage.slice(0, -1).filter((revision) => active.some((other) => other.id === revision.id))
  return compare(declaration, harnessFor(declaration, base).edits, harnessFor(declaration, lineage).edits)
}

export interface ApplyOptions extends ModelOptions {
  by?: string
  /** A person has read the revision's scripts. */
  allowScripts?: boolean
}

/** Applies a revision, with any that it stacks on and that are not yet in force. Each report is recomputed. */
export async function apply(host: Host, app: Application, id: string, options: ApplyOptions) {
  const { store } = host
  const binding = await host.registry.register(app)
  const lineage = await lineageOf(store, app.id, id)
  const current = {
    config: binding.ref.configHash,
    model: options.model && modelsName(chooseModels(binding, options)),
  }

  await amend<HarnessChange>(store, harnessLog(app.id), async () => {
    let incumbent = (await activeRevisions(store, app.id)).at(-1)?.id ?? null
    const pending = lineage.slice(lineage.findIndex(({ revision }) => revision.id === incumbent) + 1)
    for (const { revision, report } of pending) {
      // The last was raced on top of the others, so it is the one that must fit the app as it now is.
      verifyReport(report, {
        revisionId: revision.id,
        edits: revision.edits,
        incumbent,
        ...(revision.id === id && current),
      })
      incumbent = revision.id
    }
    const revisions = pending.map(({ revision }) => revision)
    if (revisions.length === 0) return undefined
    if (
      !options.allowScripts &&
      revisions.some(({ edits }) => edits.some((it) => it.component === 'scripts'))
    ) {
      throw new PawlError('approval_required', `${id} adds a script, which a person must approve.`, {
        hint: 'Read it with `pawl harness diff`, and then apply it with --allow-scripts.',
      })
    }
    return { type: 'applied', revisions, at: host.now(), by: whoIs(host, options.by) }
  })
  return status(host, app)
}

export async function rollback(host: Host, app: Application, { by }: { by?: string }) {
  await amend<HarnessChange>(host.store, harnessLog(app.id), async () => {
    const active = await activeRevisions(host.store, app.id)
    if (active.length === 0) throw new PawlError('nothing_applied', `${app.id} has no revision in force.`)
    return { type: 'rolled_back', at: host.now(), by: whoIs(host, by) }
  })
  return status(host, app)
}
