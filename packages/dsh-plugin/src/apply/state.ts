import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { parseBody } from '../../../../src/improve/cycle/bodies.ts'
import type { Profile } from '../cli/profile.ts'
import type { Globals } from '../cli/program.ts'
import { readIndex, revisionsFolder, SCHEMA } from '../cli/revision.ts'
import { getBody } from '../store/bodies.ts'
import { readJson, tolerate, writeJson } from '../store/files.ts'
import { appendLine, readLines } from '../store/lines.ts'
import { readQueue, readWarnings } from '../store/notes.ts'
import { locate } from './plan.ts'

export interface Active {
  status: 'active' | 'rolled-back'
  revisionId: string
  profile: string
  contentHashes: string[]
}

type Place = Pick<Profile, 'home' | 'name'>

const activePath = ({ home, name }: Place) => join(home, 'apply', 'profiles', name, 'active.json')
const journalPath = (home: string) => join(home, 'apply', 'journal.jsonl')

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

export async function status(options: Globals & { ledger?: string }) {
  const { home } = options
  const { editsDir } = locate(options)
  const journal = (await readLines<{ profile: string }>(journalPath(home))) ?? []
  const profiles = new Map<string | undefined, Active | undefined>()
  for (const name of new Set(journal.map((entry) => entry.profile)))
    profiles.set(name, await readActive({ home, name }))
  const queued = []
  for (const entry of await readQueue(editsDir)) {
    const body = parseBody(await getBody(editsDir, entry))
    if (body) queued.push({ ...entry, content: body.content })
  }
  return {
    revisions: (await readdir(revisionsFolder(editsDir)).catch(tolerate('ENOENT'))) ?? [],
    indexed: await readIndex(home),
    active: profiles.get(journal.at(-1)?.profile) ?? null,
    profiles: Object.fromEntries(profiles),
    journalTail: journal.slice(-10),
    queued,
    warnings: (await readWarnings(editsDir)).slice(-10),
  }
}
