import { crc32 } from 'node:zlib'
import { PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import type { Entry } from '../core/records.ts'

// Entries and blobs are stored as JSON, which escapes NUL and lone surrogates: the two things that a
// database's text type would refuse or alter.

/** A string of this length or more is stored once, under its hash. */
const LARGE = 4096

type Holder = Record<string, unknown>
type Link = [hash: string, ...path: string[]]
type Detached = [Entry, Link[]]

/** A row's text, with a checksum of it: a database does not notice a changed byte inside a value. */
export interface Sealed {
  checksum: number
  body: string
}

export const seal = (body: string): [checksum: number, body: string] => [crc32(body), body]

export function unseal<T>({ checksum, body }: Sealed): T {
  if (typeof body === 'string' && crc32(body) === checksum) return parseStored(body)
  throw new PawlError('store_corrupt', 'The store holds a record that does not match its checksum.')
}

/** An entry's stored form: the entry, or `[entry, links]` once its large strings have moved to `blobs`. */
export function encode(entry: Entry, blobs: Map<string, string>): string {
  const json = JSON.stringify(entry)
  if (json.length < LARGE) return json

  const links: Link[] = []
  const detach = (holder: Holder, path: string[]) => {
    for (const [key, value] of Object.entries(holder)) {
      if (typeof value === 'string' && value.length >= LARGE) {
        const hash = hashOf(value)
        blobs.set(hash, value)
        links.push([hash, ...path, key])
        holder[key] = null
      } else if (typeof value === 'object' && value) detach(value as Holder, [...path, key])
    }
  }
  const copy = JSON.parse(json)
  detach(copy, [])
  return links.length ? JSON.stringify([copy, links]) : json
}

export async function decode(
  rows: Sealed[],
  blob: (hash: string) => Promise<string | undefined>,
): Promise<Entry[]> {
  const texts = new Map<string, string>()

  async function attach([entry, links]: Detached): Promise<Entry> {
    for (const [hash, ...path] of links) {
      const text = texts.get(hash) ?? (await blob(hash))
      if (text === undefined || (!texts.has(hash) && hashOf(text) !== hash)) {
        throw new PawlError('store_corrupt', `The store has lost the value ${hash}, or altered it.`)
      }
      texts.set(hash, text)
      const key = path.pop() as string
      path.reduce((holder, step) => holder[step] as Holder, entry as unknown as Holder)[key] = text
    }
    return entry
  }

  const entries: Entry[] = []
  let last: number | undefined
  for (const stored of rows.map(unseal<Entry | Detached>)) {
    const entry = Array.isArray(stored) ? await attach(stored) : stored
    // A damaged index can lead to the wrong row, whose checksum is sound.
    if (last && entry.seq !== last + 1) {
      throw new PawlError('journal_corrupt', `The journal jumps from entry ${last} to ${entry.seq}.`)
    }
    last = entry.seq
    entries.push(entry)
  }
  return entries
}

export function parseStored<T>(json: string): T {
  try {
    return JSON.parse(json)
  } catch (cause) {
    throw new PawlError('store_corrupt', 'The store holds a value that is not JSON.', { cause })
  }
}
