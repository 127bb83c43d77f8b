import { readdir } from 'node:fs/promises'
import { parseBody } from '../../../../src/improve/cycle/bodies.ts'
import { readIndex, revisionsFolder } from '../profile/revision.ts'
import { type Globals, pathsOf } from '../program.ts'
import { getBody } from '../store/bodies.ts'
import { tolerate } from '../store/files.ts'
import { readLines } from '../store/lines.ts'
import { readQueue, readWarnings } from '../store/notes.ts'
import { type Active, journalPath, readActive } from './state.ts'

export async function status(options: Globals & { ledger?: string }) {
  const { home } = options
  const { editsDir } = pathsOf(options)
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
