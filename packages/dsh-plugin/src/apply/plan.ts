import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { PawlError } from '../../../../src/core/errors.ts'
import { sha256 } from '../../../../src/core/hash.ts'
import { type BodyRef, rendererOf } from '../../../../src/improve/cycle/bodies.ts'
import type { Edit } from '../../../../src/improve/edit.ts'
import { blockOf, withBlock, withoutBlock } from '../profile/block.ts'
import { withPatch } from '../profile/copy.ts'
import { EMPTY_PATCH, openProfile, type Profile, readPatch } from '../profile/profile.ts'
import {
  findRevision,
  type Manifest,
  planTokenOf,
  revisionsFolder,
  SCHEMA,
  saveRevision,
} from '../profile/revision.ts'
import type { Row } from '../profile/rows.ts'
import { dumpRows } from '../profile/run.ts'
import { type Globals, pathsOf } from '../program.ts'
import { checkEdits, personaKeysOf, renderRows } from './render.ts'
import { readEdits, type Selection, selectEdits } from './source.ts'

interface PlanOptions extends Globals, Selection {
  profile: string
  ledger?: string
  allowBodyMetadataMismatch?: boolean
}

/** A dump can't show that dsh will boot with these. */
const NEEDS_SMOKE = ['set-persona-suffix', 'set-tool-order']

/** Works out the profile's next patch file, and keeps it as a revision. The profile is not touched. */
export async function plan(options: PlanOptions) {
  const profile = await openProfile(options, options.profile)
  const { ledgerPath, editsDir } = pathsOf(options)
  const { ledgerId, cycleId, refs, origin } = await selectEdits(ledgerPath, editsDir, options)
  const { edits, metadataMismatch } = await readEdits(editsDir, refs, !!options.allowBodyMetadataMismatch)
  const patchBefore = (await readPatch(profile)) ?? EMPTY_PATCH
  const earlier = await stackOf(options, patchBefore)
  const entries = await render(profile, patchBefore, earlier, edits)

  const revId = `rev-${randomBytes(6).toString('hex')}`
  const contentHashes = refs.map((ref) => ref.contentHash)
  const renderDigest = sha256([ledgerId, JSON.stringify(contentHashes), JSON.stringify(entries)].join('\n'))
  const patchAfter = withBlock(patchBefore, `${revId} ${renderDigest}`, entries)
  const hashes = { basePatchHash: sha256(patchBefore), renderedPatchHash: sha256(patchAfter) }
  const inputs = { revId, ...hashes, ledgerId, contentHashes, metadataMismatch }
  const first = refs[0] as BodyRef
  const manifest: Manifest = {
    schema: SCHEMA,
    ...inputs,
    planToken: planTokenOf(inputs),
    renderDigest,
    profile: profile.name,
    ledgerPath,
    cycleId,
    appliedEdits: refs,
    appliedComponents: [...new Set(refs.map((ref) => ref.component))],
    renderer: rendererOf(first.operation) ?? 'persona-suffix',
    smokeRequired: edits.some((edit) => NEEDS_SMOKE.includes(edit.operation)),
    edit: first,
    ...origin,
  }
  const dir = join(revisionsFolder(editsDir), revId)
  const files = { schema: SCHEMA, patchBefore, patchAfter, entries, earlier, edits } as const
  await saveRevision(options.home, { editsDir, dir, manifest, plan: files })
  const { planToken, smokeRequired, renderer } = manifest
  return { revId, dir, planToken, smokeRequired, renderer, edits }
}

/** The edits behind the managed block. The block is written anew, so it must hold nothing else. */
async function stackOf(globals: Globals, patch: string): Promise<Edit[]> {
  const block = blockOf(patch)
  if (!block) return []
  const { plan } = (await findRevision(globals, block.revId)) ?? {}
  if (plan?.edits && blockOf(plan.patchAfter)?.text === block.text) return [...plan.earlier, ...plan.edits]
  throw new PawlError(
    'patch-modified',
    `The managed block is not as this tool wrote it for ${block.revId}.`,
    {
      hint: 'Delete its two marker lines to keep its rows as your own.',
    },
  )
}

async function render(profile: Profile, patch: string, earlier: Edit[], edits: Edit[]): Promise<Row[]> {
  const dump = await withPatch(profile, withoutBlock(patch), dumpRows)
  checkEdits(edits, earlier, dump)
  const keys = personaKeysOf(dump) ?? personaKeysOf(await withPatch(profile, EMPTY_PATCH, dumpRows))
  const rows = renderRows([...earlier, ...edits], dump, keys)
  if (!isDeepStrictEqual(rows, renderRows(earlier, dump, keys))) return rows
  throw new PawlError('no-change', 'The profile already has this edit.')
}
