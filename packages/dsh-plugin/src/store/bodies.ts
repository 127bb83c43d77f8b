import { readdir, rm, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { hashOf } from '../../../../src/core/hash.ts'
import { type BodyRef, type EditBody, isBodyOf, parseBody } from '../../../../src/improve/cycle/bodies.ts'
import { readText, tolerate, writeJson } from './files.ts'
import { parseLine, readLines } from './lines.ts'
import { readQueue } from './notes.ts'

const MAX_AGE_MS = 7 * 24 * 60 * 60 * 1000
const BODY_FILE = /^([0-9a-f]{64})(\.[0-9a-f]{16})?\.json$/

/** The first edit with a text is filed under its hash. Another edit with the same text gets a suffix. */
function pathsOf(editsDir: string, { contentHash, candidateId, operation }: BodyRef): [string, string] {
  const stem = join(editsDir, contentHash.slice(-64).replace(/\W/g, ''))
  return [`${stem}.json`, `${stem}.${hashOf([candidateId, operation]).slice(-16)}.json`]
}

async function read(path: string): Promise<unknown> {
  const text = await readText(path)
  return text === undefined ? undefined : (parseLine(text) ?? text)
}

export async function getBody(editsDir: string, ref: BodyRef): Promise<unknown> {
  const [first, other] = pathsOf(editsDir, ref)
  return (await read(other)) ?? read(first)
}

export async function putBody(editsDir: string, body: EditBody): Promise<void> {
  for (const path of pathsOf(editsDir, body)) {
    await writeJson(path, body, { exclusive: true }).catch(tolerate('EEXIST'))
    const stored = parseBody(await read(path))
    if (stored?.content !== body.content) break
    // Proposed again, an old body is young again to the collector.
    if (isBodyOf(stored, body)) return utimes(path, new Date(), new Date())
  }
  throw new PawlError(
    'exists-different',
    `The file for ${body.contentHash} in ${editsDir} holds something else.`,
  )
}

/** Deletes week-old bodies that are neither applied nor queued. Without a ledger nothing is known, so all stay. */
export async function collectBodies(editsDir: string, ledgerPath: string, now: number): Promise<void> {
  // Matched as text, so that even a damaged record protects what it cites.
  const cited = await readLines(ledgerPath, (line) =>
    line.includes('compose/applied') ? (line.match(/[0-9a-f]{64}/g) ?? []) : undefined,
  )
  if (!cited) return
  const queued = (await readQueue(editsDir)).map(({ contentHash }) => contentHash.slice(-64))
  const keep = new Set([...cited.flat(), ...queued])
  for (const name of (await readdir(editsDir).catch(tolerate('ENOENT'))) ?? []) {
    const hash = BODY_FILE.exec(name)?.[1]
    if (!hash || keep.has(hash)) continue
    const file = await stat(join(editsDir, name)).catch(tolerate('ENOENT'))
    if (file && now - file.mtimeMs >= MAX_AGE_MS) await rm(join(editsDir, name), { force: true })
  }
}
