import { join } from 'node:path'
import { folderOf, type Profile } from '../profile/profile.ts'
import { type Revision, SCHEMA } from '../profile/revision.ts'
import { readJson, writeJson } from '../store/files.ts'
import { appendLine } from '../store/lines.ts'
import { withLock } from '../store/lock.ts'

export interface Active {
  status: 'active' | 'rolled-back'
  revisionId: string
  profile: string
  contentHashes: string[]
}

type Place = Pick<Profile, 'home' | 'name'>

const activePath = ({ home, name }: Place) => join(home, 'apply', 'profiles', name, 'active.json')
export const journalPath = (home: string) => join(home, 'apply', 'journal.jsonl')

export function readActive(profile: Place): Promise<Active | undefined> {
  return readJson(activePath(profile))
}

/** The journal comes first, so a command that is run again after a crash still finds work to finish. */
export async function recordChange(profile: Place, entry: object, active: Active): Promise<void> {
  const recordedAt = new Date().toISOString()
  await appendLine(journalPath(profile.home), () => ({
    schema: SCHEMA,
    ...entry,
    profile: profile.name,
    recordedAt,
  }))
  await writeJson(activePath(profile), { schema: SCHEMA, kind: 'active', ...active })
}

export function isActive(active: Active | undefined, revisionId: string): boolean {
  return active?.status === 'active' && active.revisionId === revisionId
}

/** What a rollback needs beside the old bytes. */
export interface Backup {
  existed: boolean
  active?: Active
}

export const backupPath = ({ dir }: Revision, name: string) => join(dir, 'backup', name)

export function locked<T>(profile: Profile, work: () => Promise<T>): Promise<T> {
  return withLock(join(folderOf(profile), '.harness2-apply.lock'), 'apply-locked', work)
}
