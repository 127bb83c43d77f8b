import { rm } from 'node:fs/promises'
import { PawlError } from '../../../../src/core/errors.ts'
import { sha256 } from '../../../../src/core/hash.ts'
import { EMPTY_PATCH, openProfile, patchPathOf, readPatch, writePatch } from '../profile/profile.ts'
import { checkIntact, loadRevision } from '../profile/revision.ts'
import type { Globals } from '../program.ts'
import { readJson, writeText } from '../store/files.ts'
import { type Backup, backupPath, isActive, locked, readActive, recordChange } from './state.ts'

/** Gives the profile back the very bytes that it had before a revision. */
export async function rollback(options: Globals & { rev: string; force?: boolean }) {
  const revision = await loadRevision(options, options.rev)
  const { manifest, plan } = revision
  const { revId: revisionId, contentHashes, basePatchHash, renderedPatchHash } = manifest
  const profile = await openProfile(options, manifest.profile)

  async function restore(current: string, backup: Backup | undefined): Promise<void> {
    if (sha256(plan.patchBefore) !== basePatchHash) await checkIntact(revision)
    if (sha256(current) !== renderedPatchHash) {
      const saved = backupPath(revision, `overwritten-${sha256(current).slice(-12)}.yml`)
      if (!options.force) {
        throw new PawlError('patch-modified', `The profile's patch file is not as ${revisionId} left it.`, {
          hint: `Roll back later revisions first. --force overwrites the file, and keeps it as ${saved}.`,
        })
      }
      await writeText(saved, current)
    }
    await (backup?.existed === false
      ? rm(patchPathOf(profile), { force: true })
      : writePatch(profile, plan.patchBefore))
  }

  return locked(profile, async () => {
    const current = (await readPatch(profile)) ?? EMPTY_PATCH
    const alreadyBase = sha256(current) === basePatchHash
    const backup = await readJson<Backup>(backupPath(revision, 'state.json'))
    if (!alreadyBase) await restore(current, backup)
    if (!alreadyBase || isActive(await readActive(profile), revisionId)) {
      const none = { status: 'rolled-back', revisionId, profile: profile.name, contentHashes } as const
      const under = backup?.active?.status === 'active' ? backup.active : none
      await recordChange(profile, { kind: 'rolled-back', revisionId }, under)
    }
    return { revId: revisionId, profile: profile.name, alreadyBase }
  })
}
