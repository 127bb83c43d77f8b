import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { PawlError } from '../../../../src/core/errors.ts'
import { withPatch } from '../profile/copy.ts'
import { openProfile, type Profile, readPatch } from '../profile/profile.ts'
import { checkIntact, loadRevision, type Revision, SCHEMA } from '../profile/revision.ts'
import { causeIn, dumpRows, runIn } from '../profile/run.ts'
import type { Globals } from '../program.ts'
import { writeJson } from '../store/files.ts'

interface CheckOptions extends Globals {
  rev: string
  smokeCmd?: string
}

/** Tries a revision on a copy of the profile. */
export async function preflight(options: CheckOptions) {
  const revision = await loadRevision(options, options.rev)
  const { dir, manifest, plan } = revision
  await rm(join(dir, 'preflight.json'), { force: true })
  await checkIntact(revision)
  if (manifest.smokeRequired && !options.smokeCmd) {
    throw new PawlError('smoke-required', 'Only a run can show that dsh works with this edit.', {
      hint: `Pass --smoke-cmd 'dsh --profile "$HARNESS2_PROFILE" "Say hello"'.`,
    })
  }
  const profile = await openProfile(options, manifest.profile)
  return withPatch(profile, plan.patchAfter, (copy) => check('preflight', copy, revision, options.smokeCmd))
}

/** Checks that a revision is in effect in the profile itself. */
export async function verify(options: CheckOptions) {
  const revision = await loadRevision(options, options.rev)
  const profile = await openProfile(options, revision.manifest.profile)
  if ((await readPatch(profile)) !== revision.plan.patchAfter) {
    throw new PawlError('patch-not-applied', `The profile's patch file is not that of ${options.rev}.`)
  }
  return check('verify', profile, revision, options.smokeCmd)
}

async function check(stage: string, profile: Profile, { dir, manifest, plan }: Revision, smokeCmd?: string) {
  const dump = await dumpRows(profile)
  for (const entry of plan.entries) {
    const row = dump.find(({ id }) => id === entry.id)
    if (isDeepStrictEqual({ ...row, ...entry }, row)) continue
    throw new PawlError(`${stage}-failed`, `dsh does not show the new value of the row ${entry.id}.`, {
      hint: "The cordis.patch.yml in dsh's home may override it.",
    })
  }
  if (smokeCmd) {
    const { code, stderr } = await runIn(profile, smokeCmd, [], { shell: true, timeout: 120_000 })
    if (code !== 0)
      throw new PawlError(
        'smoke-failed',
        `The smoke command failed (${code ?? 'killed, or out of time'}): ${causeIn(stderr)}`,
      )
  }
  const { revId, planToken } = manifest
  const result = { revId, planToken, smoked: !!smokeCmd, checkedAt: new Date().toISOString() }
  await writeJson(join(dir, `${stage}.json`), { schema: SCHEMA, ...result })
  return result
}
