import { choices, PawlError } from '../core/errors.ts'
import type { Report } from '../improve/race/report.ts'
import type { Revision } from '../runtime/revisions.ts'
import type { Store } from '../store/store.ts'
import { racesOf } from './races.ts'

/** Losers are known too, so that a refusal to apply one can say what its race found. */
interface Raced {
  revision: Revision
  report: Report
  certified: boolean
}

/** By id. A revision that was raced more than once stands by its latest certificate, if it has one. */
export async function racedRevisions(store: Store, app: string): Promise<Map<string, Raced>> {
  const raced = new Map<string, Raced>()
  for (const { contenders, report } of await racesOf(store, app)) {
    if (!report) continue
    const { incumbent: parent, setting } = report.preregistration
    for (const { revisionId: id, edits, covered } of contenders) {
      const revision = { id, parent, edits, covered, config: setting.config, model: setting.model }
      const certified =
        report.verdict === 'accept' && report.revisionId === id && report.providerClass === 'real'
      if (certified || !raced.get(id)?.certified) raced.set(id, { revision, report, certified })
    }
  }
  return raced
}

/** A revision and all that it stacks on, oldest first. */
export async function lineageOf(store: Store, app: string, tip: string): Promise<Raced[]> {
  const raced = await racedRevisions(store, app)
  const walk = (id: string | null): Raced[] => {
    if (id === null) return []
    const found = raced.get(id)
    if (found) return [...walk(found.revision.parent), found]
    const valid = choices([...raced].flatMap(([id, { certified }]) => (certified ? id : [])))
    throw new PawlError('revision_not_found', `This store has no revision "${id}" of the app. ${valid}`)
  }
  return walk(tip)
}
