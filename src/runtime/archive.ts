import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import pLimit from 'p-limit'
import * as z from 'zod'
import { bytesOf, partMeter } from '../core/bytes.ts'
import { decode } from '../core/decode.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf, sha256 } from '../core/hash.ts'
import { checkSize, parseJson } from '../core/json.ts'
import type { Entry } from '../core/records.ts'
import type { Candidate } from '../core/state.ts'
import type { RunEvent } from '../events/run-event.ts'
import { checkFormat, FORMAT_VERSION } from '../store/schema.ts'
import { checkEntry } from './entry-shape.ts'

/** A run as a folder. The journal and the bodies are the run; the events and the ledger are views of it. */
export interface Archive {
  id: string
  entries: Entry[]
  bodies: Map<string, string>
}

const MANIFEST = 'manifest.json'
const JOURNAL = 'journal.jsonl'
const EVENTS = 'events.jsonl'
const LEDGER = 'candidate_ledger.json'
const BODY = /^artifacts\/([0-9a-f]{64})\.json$/
const PIECE = 256 * 1024
/** Each file waits for the disk, and files that wait together share a flush. */
const FILES_AT_ONCE = 16

const manifestShape = z.object({
  format: z.int(),
  id: z.string(),
  files: z.record(z.union([z.enum([JOURNAL, EVENTS, LEDGER]), z.string().regex(BODY)]), z.string()),
})

async function fileHash(file: string): Promise<string> {
  const hash = createHash('sha256')
  const measure = partMeter(['\n'])
  for await (const chunk of createReadStream(file)) {
    checkSize('exported record', measure(chunk))
    hash.update(chunk)
  }
  return `sha256:${hash.digest('hex')}`
}

/** In large pieces, as each is a write of its own. */
function* jsonLines(values: unknown[]): Generator<string> {
  let piece = ''
  for (const value of values) {
    piece += `${JSON.stringify(value)}\n`
    if (piece.length < PIECE) continue
    yield piece
    piece = ''
  }
  yield piece
}

interface Views {
  events: RunEvent[]
  candidates: Candidate[]
}

/** If it fails, it leaves the folder empty, so that the same command can be given again. */
export async function writeArchive(folder: string, archive: Archive, views: Views): Promise<void> {
  const failed = (cause: unknown): never => {
    throw new PawlError('write_failed', `${folder} can't be written: ${messageOf(cause)}`, { cause })
  }
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch(failed)
  if ((await readdir(folder).catch(failed)).length)
    throw new PawlError('folder_not_empty', `${folder} is not empty.`)
  await mkdir(join(folder, 'artifacts')).catch(failed)

  await writeFiles(folder, archive, views).catch(async (cause) => {
    for (const name of [MANIFEST, JOURNAL, EVENTS, LEDGER, 'artifacts'])
      await rm(join(folder, name), { recursive: true, force: true })
    failed(cause)
  })
}

async function writeFiles(folder: string, { id, entries, bodies }: Archive, views: Views): Promise<void> {
  const write = async (name: string, content: string | Iterable<string>) => {
    await writeFile(join(folder, name), content, { flush: true, mode: 0o600 })
    return [name, typeof content === 'string' ? sha256(content) : await fileHash(join(folder, name))]
  }
  const limit = pLimit(FILES_AT_ONCE)
  const writes = [
    write(JOURNAL, jsonLines(entries)),
    write(EVENTS, jsonLines(views.events)),
    write(LEDGER, `${JSON.stringify({ candidates: views.candidates }, null, 2)}\n`),
    ...Array.from(bodies, ([hash, body]) =>
      limit(() => write(`artifacts/${hash.slice('sha256:'.length)}.json`, JSON.stringify(body))),
    ),
  ]
  // Even after a failure, so that no write is under way when the folder is cleared.
  await Promise.allSettled(writes)
  const files = Object.fromEntries(await Promise.all(writes))
  // Last, so that a folder with a manifest is whole.
  await write(MANIFEST, `${JSON.stringify({ format: FORMAT_VERSION, id, files }, null, 2)}\n`)
}

export async function readArchive(folder: string): Promise<Archive> {
  const { id, files } = await readManifest(folder)
  const tampered = (name: string) =>
    new PawlError('export_tampered', `${join(folder, name)} does not match its hash.`)
  const archive: Archive = { id, entries: [], bodies: new Map() }

  for (const name of new Set([JOURNAL, EVENTS, LEDGER, ...Object.keys(files)])) {
    const file = join(folder, name)
    const stats = await stat(file).catch(() => undefined)
    if (!stats?.isFile()) throw new PawlError('export_tampered', `${file} is missing.`)
    if ((await fileHash(file)) !== files[name]) throw tampered(name)
    const digest = BODY.exec(name)?.[1]
    if (!digest) continue
    const body = parseJson(await readFile(file, 'utf8'))
    if (typeof body !== 'string' || hashOf(body) !== `sha256:${digest}`) throw tampered(name)
    archive.bodies.set(`sha256:${digest}`, body)
  }
  for await (const line of createInterface({ input: createReadStream(join(folder, JOURNAL)) })) {
    archive.entries.push(entryIn(line, `${join(folder, JOURNAL)}:${archive.entries.length + 1}`))
  }
  return archive
}

function entryIn(line: string, place: string): Entry {
  try {
    // A value at the nesting limit lies a few levels down in its entry.
    return checkEntry(parseJson(line, -8))
  } catch (cause) {
    const code = PawlError.is(cause) ? cause.code : 'export_invalid'
    throw new PawlError(code, `${place}: ${messageOf(cause)}`, { cause })
  }
}

async function readManifest(folder: string) {
  const file = join(folder, MANIFEST)
  try {
    const manifest = parseJson(decode(await bytesOf(createReadStream(file), 'JSON file')))
    checkFormat(manifestShape.pick({ format: true }).parse(manifest).format, `The export ${folder}`)
    return manifestShape.parse(manifest)
  } catch (cause) {
    if (PawlError.is(cause)) throw cause
    const why = cause instanceof z.ZodError ? z.prettifyError(cause) : messageOf(cause)
    throw new PawlError('export_invalid', `${file} is not the manifest of an export. ${why}`, { cause })
  }
}
