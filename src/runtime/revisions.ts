import { coveredBy } from '../application/overlay.ts'
import type { AgentApplication, RunConfigSnapshot } from '../core/declaration.ts'
import type { Edit } from '../improve/edit.ts'
import type { Store } from '../store/store.ts'

/** Edits that stack on a parent revision, with what they were raced under. */
export interface Revision {
  id: string
  parent: string | null
  edits: Edit[]
  /** For each edit, what it covered of the app: see `coveredBy`. */
  covered: string[]
  config: string
  model: string
}

export type HarnessChange = { at: number; by: string } & (
  | { type: 'applied'; revisions: Revision[] }
  | { type: 'rolled_back' }
)

export const harnessLog = (app: string) => `harness/${app}`

/** The revisions in force, oldest first. A rollback takes back one apply, whole. */
export function activeIn(changes: readonly HarnessChange[]): Revision[] {
  const applies: Revision[][] = []
  for (const change of changes) change.type === 'applied' ? applies.push(change.revisions) : applies.pop()
  return applies.flat()
}

export async function activeRevisions(store: Store, app: string): Promise<Revision[]> {
  return activeIn(await store.readLog<HarnessChange>(harnessLog(app)))
}

/** How a report names the models of a run. */
export const modelsName = (models: RunConfigSnapshot['models']) =>
  [...new Set(Object.values(models).map(({ name }) => name))].sort().join(' + ')

/** An edit is suspended once the developer has changed what it covers, so that it never masks their words. */
export const isSuspended = (app: AgentApplication, revision: Revision, index: number) =>
  coveredBy(app, revision.edits[index] as Edit) !== revision.covered[index]

/** What a run freezes of a stack of revisions. A certificate holds only for the model that it names. */
export function harnessFor(
  app: AgentApplication,
  revisions: Revision[],
  model?: string,
): RunConfigSnapshot['harness'] {
  const edits = revisions
    .filter((revision) => model === undefined || revision.model === model)
    .flatMap((revision) => revision.edits.filter((_, index) => !isSuspended(app, revision, index)))
  return { revision: revisions.at(-1)?.id ?? null, edits }
}
