import type { Binding } from '../application/bind.ts'
import { coveredBy } from '../application/overlay.ts'
import { choices, PawlError } from '../core/errors.ts'
import type { Contender } from '../improve/race/preregistration.ts'
import type { Report } from '../improve/race/report.ts'
import type { Revision } from '../runtime/revisions.ts'
import type { Store } from '../store/store.ts'
import { amend, recall } from './logs.ts'

/** Every revision that was raced is kept, so that a refusal to apply one can say what its race found. */
export type KnownRevision = Revision & { certified: boolean }

const revisionLog = (app: string) => `revisions/${app}`

export function revisionOf(
  { declaration }: Binding,
  { revisionId: id, edits }: Contender,
  report: Report,
): KnownRevision {
  const { incumbent: parent, setting } = report.preregistration
  return {
    id,
    parent,
    edits,
    covered: edits.map((edit) => coveredBy(declaration, edit)),
    config: setting.config,
    model: setting.model,
    reportHash: report.reportHash,
    certified: report.verdict === 'accept' && report.revisionId === id && report.providerClass === 'real',
  }
}

export async function saveRevision(store: Store, app: string, revision: KnownRevision, report: Report) {
  await store.appendLog(`report/${report.reportHash}`, 1, report)
  await amend<KnownRevision>(store, revisionLog(app), (known) =>
    known.some(({ id, reportHash }) => id === revision.id && reportHash === revision.reportHash)
      ? undefined
      : revision,
  )
}

export async function saveContenders(store: Store, binding: Binding, report: Report): Promise<void> {
  for (const contender of report.preregistration.contenders) {
    await saveRevision(store, binding.ref.id, revisionOf(binding, contender, report), report)
  }
}

export const reportOn = (store: Store, { reportHash }: Revision) =>
  recall<Report>(store, `report/${reportHash}`)

/** By id. A revision that was raced more than once stands by its latest certificate, if it has one. */
export async function knownRevisions(store: Store, app: string): Promise<Map<string, KnownRevision>> {
  const known = new Map<string, KnownRevision>()
  for (const revision of await store.readLog<KnownRevision>(revisionLog(app))) {
    if (revision.certified || !known.get(revision.id)?.certified) known.set(revision.id, revision)
  }
  return known
}

/** A revision and all that it stacks on, oldest first. */
export function lineageOf(known: Map<string, KnownRevision>, id: string): KnownRevision[] {
  const revision = known.get(id)
  if (revision) return [...(revision.parent ? lineageOf(known, revision.parent) : []), revision]
  const certified = [...known.values()].filter((each) => each.certified).map((each) => each.id)
  throw new PawlError(
    'revision_not_found',
    `This store has no revision "${id}" of the app. ${choices(certified)}`,
  )
}
