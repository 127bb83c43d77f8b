import * as z from 'zod'
import type { Application } from '../application/definition.ts'
import { PawlError } from '../core/errors.ts'
import { editSchema } from '../improve/edit.ts'
import { revisionIdOf } from '../improve/race/preregistration.ts'
import { verifyReport } from '../improve/race/report.ts'
import { reportKey } from '../improve/race/run.ts'
import type { Host } from '../runtime/host.ts'
import { activeRevisions } from '../runtime/revisions.ts'
import { addRace, reportsOf, storageOf, withCovered } from './races.ts'
import { lineageOf } from './revisions.ts'

const SCHEMA = 'pawl-harness/v1'

const revisionSchema = z.object({
  id: z.string(),
  edits: z.array(editSchema),
  covered: z.array(z.string()),
  report: z.unknown(),
})
const bundleSchema = z.object({
  schema: z.literal(SCHEMA),
  app: z.string(),
  revisions: z.array(revisionSchema).min(1),
})

/** A revision and those under it, oldest first, each with its report. */
export type HarnessBundle = z.infer<typeof bundleSchema>

export async function exportBundle(
  { store }: Host,
  { id: app }: Application,
  id?: string,
): Promise<HarnessBundle> {
  const tip = id ?? (await activeRevisions(store, app)).at(-1)?.id
  if (!tip) throw new PawlError('nothing_applied', `${app} has no revision in force. Name the one to export.`)
  const lineage = await lineageOf(store, app, tip)
  const revisions = lineage.map(({ revision: { id, edits, covered }, report }) => ({
    id,
    edits,
    covered,
    report,
  }))
  return { schema: SCHEMA, app, revisions }
}

/** Stores a bundle's revisions if every report holds. It applies nothing, and gives the id to apply. */
export async function importBundle(
  host: Host,
  app: Application,
  value: unknown,
): Promise<{ revision: string }> {
  const { ref, declaration } = await host.registry.register(app)
  const { data: bundle, error } = bundleSchema.safeParse(value)
  if (!bundle)
    throw new PawlError('invalid_argument', `This is not an exported harness.\n${z.prettifyError(error)}`)
  if (bundle.app !== ref.id) {
    throw new PawlError('app_mismatch', `This harness belongs to the app ${bundle.app}, not to ${ref.id}.`)
  }

  let tip = ''
  const verified = bundle.revisions.map(({ edits, covered, report }) => {
    const incumbent = tip || null
    tip = revisionIdOf(incumbent, edits)
    return { covered, report: verifyReport(report, { revisionId: tip, edits, incumbent }) }
  })
  const known = await reportsOf(host.store, ref.id)
  for (const { covered, report } of verified) {
    // By its hash and not its batch, which this store may have run too, with other luck.
    const { reportHash: id, preregistration } = report
    if (known.some(({ reportHash }) => reportHash === id)) continue
    // What its edits covered can be worked out again only from the app that they were raced on.
    const changed = preregistration.setting.config !== ref.configHash
    const contenders = withCovered(declaration, preregistration).map((each) =>
      changed && each.revisionId === report.revisionId ? { ...each, covered } : each,
    )
    await addRace(host, ref.id, { id, contenders })
    await storageOf(host.store, ref.id).keep(reportKey(id), report)
  }
  return { revision: tip }
}
