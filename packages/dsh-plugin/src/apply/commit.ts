import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { sha256 } from '../../../../src/core/hash.ts'
import {
  EMPTY_PATCH,
  folderOf,
  openProfile,
  type Profile,
  patchPathOf,
  readPatch,
  writePatch,
} from '../cli/profile.ts'
import type { Globals } from '../cli/program.ts'
import { checkIntact, loadRevision, type Revision } from '../cli/revision.ts'
import { dumpRows } from '../cli/rows.ts'
import { readJson, writeJson, writeText } from '../store/files.ts'
import { withLock } from '../store/lock.ts'
import { type EvaluationOptions, requireEvaluation } from './evaluation.ts'
import { type Active, readActive, recordChange } from './state.ts'

interface ApplyOptions extends Globals, EvaluationOptions {
  rev: string
  token?: string
  yes?: boolean
}

/** What a rollback needs beside the old bytes. */
interface Backup {
  existed: boolean
  active?: Active
}

const backupPath = ({ dir }: Revision, name: string) => join(dir, 'backup', name)

function locked<T>(profile: Profile, work: () => Promise<T>): Promise<T> {
  return withLock(join(folderOf(profile), '.harness2-apply.lock'), 'apply-locked', work)
}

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

export async function rollback(options: Globals & { rev: string; force?: boolean }) {
  const revision = await loadRevision(options, options.rev)
  const { revId: revisionId, contentHashes, basePatchHash } = revision.manifest
  const profile = await openProfile(options, revision.manifest.profile)
  return locked(profile, async () => {
    const current = (await readPatch(profile)) ?? EMPTY_PATCH
    const alreadyBase = sha256(current) === basePatchHash
    const backup = await readJson<Backup>(backupPath(revision, 'state.json'))
    if (!alreadyBase) await restore(profile, revision, current, backup, options.force)
    if (!alreadyBase || isActive(await readActive(profile), revisionId)) {
      const none = { status: 'rolled-back', revisionId, profile: profile.name, contentHashes } as const
      const under = backup?.active?.status === 'active' ? backup.active : none
      await recordChange(profile, { kind: 'rolled-back', revisionId }, under)
    }
    return { revId: revisionId, profile: profile.name, alreadyBase }
  })
}

async function restore(
  profile: Profile,
  revision: Revision,
  current: string,
  backup?: Backup,
  force?: boolean,
) {
  const { manifest, plan } = revision
  if (sha256(plan.patchBefore) !== manifest.basePatchHash) await checkIntact(revision)
  if (sha256(current) !== manifest.renderedPatchHash) {
    const saved = backupPath(revision, `overwritten-${sha256(current).slice(-12)}.yml`)
    if (!force) {
      throw new PawlError('patch-modified', `The profile's patch file is not as ${manifest.revId} left it.`, {
        hint: `Roll back later revisions first. --force overwrites the file, and keeps it as ${saved}.`,
      })
    }
    await writeText(saved, current)
  }
  await (backup?.existed === false ? rm(patchPathOf(profile)) : writePatch(profile, plan.patchBefore))
}

function isActive(active: Active | undefined, revisionId: string): boolean {
  return active?.status === 'active' && active.revisionId === revisionId
}
