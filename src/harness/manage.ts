import * as z from 'zod'
import type { Application } from '../application/definition.ts'
import { PawlError } from '../core/errors.ts'
import { type Edit, editSchema } from '../improve/edit.ts'
import type { Interval } from '../improve/intervals.ts'
import { revisionIdOf } from '../improve/race/preregistration.ts'
import { type Report, verifyReport } from '../improve/race/report.ts'
import { type Host, whoIs } from '../runtime/host.ts'
import { chooseModels, type ModelOptions } from '../runtime/models.ts'
import {
  activeIn,
  type HarnessChange,
  harnessFor,
  harnessLog,
  isSuspended,
  modelsName,
  type Revision,
} from '../runtime/revisions.ts'
import { compare, type HarnessDifference } from './describe.ts'
import { amend } from './logs.ts'
import { knownRevisions, lineageOf, reportOn, revisionOf, saveRevision } from './revision-store.ts'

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
  const idle = [...(await knownRevisions(store, ref.id)).values()].filter(
    ({ id, certified }) => certified && !active.some((revision) => revision.id === id),
  )
  const view = async (revision: Revision): Promise<RevisionView> => {
    const { id, parent, model, config } = revision
    const { gain, interval } =
      (await reportOn(store, revision))?.standings.find((it) => it.revisionId === id) ?? {}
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
    stack: await Promise.all(active.map(view)),
    available: await Promise.all(idle.map(view)),
    history: changes.map(({ type, at, by }, index) => ({ type, at, by, revision: tipAfter(index + 1) })),
  }
}

/** What applying a revision would change. For one that is in force, what it changed. */
export async function diff(host: Host, app: Application, id: string): Promise<HarnessDifference[]> {
  const { ref, declaration } = await host.registry.register(app)
  const lineage = lineageOf(await knownRevisions(host.store, ref.id), id)
  const active = activeIn(await host.store.readLog(harnessLog(ref.id)))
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
  const lineage = lineageOf(await knownRevisions(store, binding.ref.id), id)
  const reports = await Promise.all(lineage.map((revision) => reportOn(store, revision)))
  const model = options.model && modelsName(chooseModels(binding, options))

  await amend<HarnessChange>(store, harnessLog(binding.ref.id), (changes) => {
    let incumbent = activeIn(changes).at(-1)?.id ?? null
    const first = lineage.findIndex((revision) => revision.id === incumbent) + 1
    for (const [index, { id: revisionId, edits }] of [...lineage.entries()].slice(first)) {
      // The last was raced on top of the others, so it is the one that must fit the app as it now is.
      const current = revisionId === id && { config: binding.ref.configHash, model }
      verifyReport(reports[index], { revisionId, edits, incumbent, ...current })
      incumbent = revisionId
    }
    const revisions = lineage.slice(first)
    if (
      !options.allowScripts &&
      revisions.some(({ edits }) => edits.some((it) => it.component === 'scripts'))
    ) {
      throw new PawlError('approval_required', `${id} adds a script, which a person must approve.`, {
        hint: 'Read it with `pawl harness diff`, and then apply it with --allow-scripts.',
      })
    }
    return revisions.length
      ? { type: 'applied', revisions, at: host.now(), by: whoIs(host, options.by) }
      : undefined
  })
  return status(host, app)
}

export async function rollback(host: Host, app: Application, { by }: { by?: string }) {
  const { id } = (await host.registry.register(app)).ref
  await amend<HarnessChange>(host.store, harnessLog(id), (changes) => {
    if (activeIn(changes).length === 0)
      throw new PawlError('nothing_applied', `${id} has no revision in force.`)
    return { type: 'rolled_back', at: host.now(), by: whoIs(host, by) }
  })
  return status(host, app)
}

const bundleShape = z.object({
  schema: z.literal('pawl-harness/v1'),
  app: z.string(),
  revisions: z
    .array(
      z.object({
        id: z.string(),
        edits: z.array(editSchema),
        covered: z.array(z.string()),
        report: z.unknown(),
      }),
    )
    .min(1),
})

/** A revision and those under it, oldest first, each with its report. */
export type HarnessBundle = z.infer<typeof bundleShape>

export async function exportBundle(host: Host, app: Application, revision?: string): Promise<HarnessBundle> {
  const { app: id, revision: active } = await status(host, app)
  const tip = revision ?? active
  if (!tip) throw new PawlError('nothing_applied', `${id} has no revision in force. Name the one to export.`)
  const revisions = lineageOf(await knownRevisions(host.store, id), tip).map(async (each) => ({
    id: each.id,
    edits: each.edits,
    covered: each.covered,
    report: await reportOn(host.store, each),
  }))
  return { schema: 'pawl-harness/v1', app: id, revisions: await Promise.all(revisions) }
}

/** Stores a bundle's revisions if every report holds. It applies nothing, and gives the id to apply. */
export async function importBundle(
  host: Host,
  app: Application,
  value: unknown,
): Promise<{ revision: string }> {
  const binding = await host.registry.register(app)
  const { data: bundle, error } = bundleShape.safeParse(value)
  if (!bundle)
    throw new PawlError('invalid_argument', `This is not an exported harness.\n${z.prettifyError(error)}`)
  if (bundle.app !== binding.ref.id) {
    throw new PawlError(
      'app_mismatch',
      `This harness belongs to the app ${bundle.app}, not to ${binding.ref.id}.`,
    )
  }

  const reports: Report[] = []
  for (const { edits, report } of bundle.revisions) {
    const incumbent = reports.at(-1)?.revisionId ?? null
    reports.push(verifyReport(report, { revisionId: revisionIdOf(incumbent, edits), edits, incumbent }))
  }
  for (const [index, { edits, covered }] of bundle.revisions.entries()) {
    const report = reports[index] as Report
    const revision = revisionOf(binding, { revisionId: report.revisionId as string, edits }, report)
    // What its edits covered can be worked out again only from the app that they were raced on.
    if (revision.config !== binding.ref.configHash) revision.covered = covered
    await saveRevision(host.store, bundle.app, revision, report)
  }
  return { revision: reports.at(-1)?.revisionId as string }
}
