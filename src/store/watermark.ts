import {
  closeSync,
  constants,
  existsSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeSync,
} from 'node:fs'
import { crc32 } from 'node:zlib'
import { PawlError } from '../core/errors.ts'
import type { Database } from './database.ts'
import type { Commit, Store } from './store.ts'

// When a process dies, its latest commits are only in SQLite's write-ahead log. If that file is then removed,
// damaged or replaced, SQLite opens the store as it was before them, with no error, and a resumed run would
// repeat its effects. So the place of the last flushed entry is also noted outside the database.

const MARK_BYTES = 24

const markOf = (key: number, seq: number) => Float64Array.of(key, seq, crc32(`${key} ${seq}`))

export async function watermarked(store: Store, database: Database, file: string): Promise<Store> {
  const real = realpathSync(file)
  const markFile = `${real}-mark`
  await checkMark(store, database, file, markFile)

  let descriptor: number | undefined
  function mark(key: number, { entries }: Commit): void {
    try {
      descriptor ??= openSync(markFile, constants.O_WRONLY | constants.O_CREAT, 0o600)
      writeSync(descriptor, markOf(key, entries.at(-1)?.seq ?? 0), 0, MARK_BYTES, 0)
    } catch {
      // The commit stands, and an older mark is still true.
    }
  }

  async function appendMarked(key: number, commit: Commit): Promise<boolean> {
    const stored = await store.append(key, commit)
    if (stored) mark(key, commit)
    return stored
  }

  return {
    ...store,
    async create(id, notes, commit) {
      const run = await store.create(id, notes, commit)
      if (run) mark(run.key, commit)
      return run
    },
    append: (key, commit) => (commit.flush ? appendMarked : store.append)(key, commit),
    async close(lingering) {
      await store.close(lingering)
      if (descriptor !== undefined) closeSync(descriptor)
      descriptor = undefined
      // The last process to close moves the log into the database.
      if (!existsSync(`${real}-wal`)) rmSync(markFile, { force: true })
    },
  }
}

async function checkMark(store: Store, database: Database, file: string, markFile: string): Promise<void> {
  const bytes = existsSync(markFile) ? Uint8Array.from(readFileSync(markFile)) : new Uint8Array()
  if (bytes.length !== MARK_BYTES) return
  const [key = 0, seq = 0, checksum] = new Float64Array(bytes.buffer)
  if (checksum !== markOf(key, seq)[2]) return

  const [keys] = await database.query<{ last: number }>(
    "SELECT seq AS last FROM sqlite_sequence WHERE name = 'runs'",
  )
  // A run that has had its key, and has no entries, was deleted.
  const length = await store.length(key)
  if (length ? length >= seq : key <= (keys?.last ?? 0)) return
  throw new PawlError(
    'store_corrupt',
    `The store ${file} has lost its latest commits: its -wal file is missing, damaged or stale.`,
    {
      hint: `Put that file back. Without it, a resumed run may repeat its effects; to accept that, delete ${markFile}.`,
    },
  )
}
