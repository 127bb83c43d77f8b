import { join } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { sha256 } from '../../../../src/core/hash.ts'
import { EMPTY_PATCH, openProfile, type Profile, readPatch, writePatch } from '../profile/profile.ts'
import { checkIntact, loadRevision, type Revision } from '../profile/revision.ts'
import { dumpRows } from '../profile/run.ts'
import type { Globals } from '../program.ts'
import { readJson, writeJson, writeText } from '../store/files.ts'
import { type EvaluationOptions, requireEvaluation } from './evaluation.ts'
import { type Active, type Backup, backupPath, isActive, locked, readActive, recordChange } from './state.ts'

interface ApplyOptions extends Globals, EvaluationOptions {
  rev: string
  token?: string
  yes?: boolean
}

/** Writes a revision to its profile, once a person has consented and a report certifies it. */
export async function apply(options: ApplyOptions) {
  const revision = await loadRevision(options, options.rev)
  const { revId: revisionId, cycleId, contentHashes, appliedComponents } = revision.manifest
  const { basePatchHash, renderedPatchHash } = revision.manifest
  await checkConsent(revision, options)
  const profile = await openProfile(options, revision.manifest.profile)
  const evaluation = await requireEvaluation(profile, revision, options)
  const watched = (await dumpRows(profile)).some((row) => row.id === 'hmr' && row.disabled !== true)
  const reload = watched ? 'hmr-pending-human-confirm' : 'restart-required'
  const facts = { revisionId, contentHashes, basePatchHash, renderedPatchHash, reload, ...evaluation }

  await locked(profile, async () => {
    const active = await readActive(profile)
    await install(profile, revision, active)
    if (isActive(active, revisionId)) return
    const state = { ...facts, profile: profile.name, appliedComponents, appliedAt: new Date().toISOString() }
    await recordChange(profile, { kind: 'committed', cycleId, ...facts }, { status: 'active', ...state })
  })
  return { revId: revisionId, profile: profile.name, ...facts }
}

async function checkConsent({ dir, manifest }: Revision, { token, yes }: ApplyOptions): Promise<void> {
  if (manifest.metadataMismatch) {
    throw new PawlError('body-metadata-mismatch', 'This plan took a text that is stored as another edit.')
  }
  if (token !== manifest.planToken)
    throw new PawlError('token-mismatch', 'Pass the planToken that plan printed as --token.')
  const preflight = await readJson<{ planToken: string }>(join(dir, 'preflight.json'))
  if (!preflight) throw new PawlError('preflight-required', 'This revision has not passed preflight.')
  if (preflight.planToken !== token)
    throw new PawlError('preflight-stale', 'The preflight was for another plan.')
  if (!yes) throw new PawlError('confirmation-required', 'Pass --yes to change the profile.')
}

async function install(profile: Profile, revision: Revision, active: Active | undefined): Promise<void> {
  const { manifest, plan } = revision
  const current = await readPatch(profile)
  // Applied already, perhaps by a process that died before it could say so.
  if (sha256(current ?? '') === manifest.renderedPatchHash) return
  if (sha256(current ?? EMPTY_PATCH) !== manifest.basePatchHash) {
    throw new PawlError('base-patch-changed', "The profile's patch file changed after this plan. Plan again.")
  }
  await checkIntact(revision)
  await writeText(backupPath(revision, 'cordis.patch.yml'), plan.patchBefore)
  if (!isActive(active, manifest.revId)) {
    await writeJson(backupPath(revision, 'state.json'), {
      existed: current !== undefined,
      active,
    } satisfies Backup)
  }
  await writePatch(profile, plan.patchAfter)
  if ((await readPatch(profile)) !== plan.patchAfter) {
    throw new PawlError('patch-modified', 'Something else wrote to the patch file at the same moment.')
  }
}
