import { join } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { sha256 } from '../../../../src/core/hash.ts'
import type { BodyRef } from '../../../../src/improve/cycle/bodies.ts'
import type { Edit } from '../../../../src/improve/edit.ts'
import type { Globals } from '../program.ts'
import { readJson, readText, writeJson, writeText } from '../store/files.ts'
import { appendLine, readLines } from '../store/lines.ts'
import { blockOf } from './block.ts'
import type { Row } from './rows.ts'

export const SCHEMA = 'harness2-apply/v1'

interface TokenInputs {
  revId: string
  basePatchHash: string
  renderedPatchHash: string
  ledgerId: string
  contentHashes: string[]
  metadataMismatch: boolean
}

export interface Manifest extends TokenInputs {
  schema: typeof SCHEMA
  planToken: string
  renderDigest: string
  profile: string
  ledgerPath: string
  cycleId: string
  appliedEdits: BodyRef[]
  appliedComponents: string[]
  renderer: string
  smokeRequired: boolean
  edit: BodyRef
  source?: { taskId: string; cycleId: string; failurePattern: string; evidenceSummaryHash: string }
  sourceMissing?: true
}

interface Plan {
  schema: typeof SCHEMA
  patchBefore: string
  patchAfter: string
  entries: Row[]
  /** The edits of the revisions under this one, oldest first, and its own. */
  earlier: Edit[]
  edits: Edit[]
}

export interface Revision {
  editsDir: string
  dir: string
  manifest: Manifest
  plan: Plan
}

interface Indexed {
  revId: string
  editsDir: string
  profile: string
  ledgerPath: string
}

const indexPath = (home: string) => join(home, 'apply', 'revindex.jsonl')

export function revisionsFolder(editsDir: string): string {
  return join(editsDir, '..', 'apply', 'revisions')
}

export function planTokenOf(inputs: TokenInputs): string {
  const { revId, basePatchHash, renderedPatchHash, ledgerId, contentHashes, metadataMismatch } = inputs
  return sha256(
    JSON.stringify({ revId, basePatchHash, renderedPatchHash, ledgerId, contentHashes, metadataMismatch }),
  )
}

/** The revision that this one stacks on. */
export const incumbentOf = ({ plan }: Revision) => blockOf(plan.patchBefore)?.revId ?? null

export async function saveRevision(home: string, { editsDir, dir, manifest, plan }: Revision): Promise<void> {
  await writeJson(join(dir, 'plan.json'), plan)
  await writeText(join(dir, 'patch.yml'), plan.patchAfter)
  await writeJson(join(dir, 'manifest.json'), manifest)
  const { revId, profile, ledgerPath } = manifest
  await appendLine<Indexed>(indexPath(home), () => ({ revId, editsDir, profile, ledgerPath }))
}

export async function readIndex(home: string): Promise<Indexed[]> {
  return (await readLines<Indexed>(indexPath(home))) ?? []
}

export async function findRevision({ home, edits }: Globals, revId: string): Promise<Revision | undefined> {
  const editsDir = (await readIndex(home)).findLast((each) => each.revId === revId)?.editsDir ?? edits
  if (!editsDir || !/^rev-[0-9a-f]{12}$/.test(revId)) return undefined
  const dir = join(revisionsFolder(editsDir), revId)
  const manifest = await readJson<Manifest>(join(dir, 'manifest.json'))
  const plan = await readJson<Plan>(join(dir, 'plan.json'))
  return manifest && plan && { editsDir, dir, manifest, plan }
}

export async function loadRevision(globals: Globals, revId: string): Promise<Revision> {
  const revision = await findRevision(globals, revId)
  if (revision) return revision
  throw new PawlError('revision-missing', `There is no revision ${revId}.`, {
    hint: '`harness2-apply status` lists them.',
  })
}

/** The token covers both patch files, so whatever holds a token speaks of these exact bytes. */
export async function checkIntact({ dir, manifest, plan }: Revision): Promise<void> {
  const intact =
    manifest.planToken === planTokenOf(manifest) &&
    manifest.basePatchHash === sha256(plan.patchBefore) &&
    manifest.renderedPatchHash === sha256(plan.patchAfter) &&
    plan.patchAfter === (await readText(join(dir, 'patch.yml')))
  if (!intact) throw new PawlError('revision-tampered', `The files in ${dir} changed after it was planned.`)
}
