import {
  chmodSync,
  closeSync,
  constants,
  mkdirSync,
  openSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { PawlError } from '../core/errors.ts'
import { crossChecked } from './cross-check.ts'
import type { Database, Statement } from './database.ts'
import { filePresence } from './file-presence.ts'
import { checkFormat, FORMAT_VERSION, SCHEMA } from './schema.ts'
import { sqlStore } from './sql-store.ts'
import { codeOf, storeError } from './sqlite-errors.ts'
import type { Store } from './store.ts'
import { watermarked } from './watermark.ts'

/** "PAWL" in ASCII. It tells our files from other programs' databases. */
const APPLICATION_ID = 0x5041574c
const LOCK_WAIT = 30_000
const SETTINGS = [
  'synchronous = NORMAL',
  // On macOS, a plain fsync leaves the data in the drive's cache.
  'fullfsync = ON',
  'foreign_keys = ON',
  'secure_delete = ON',
  // Otherwise the log stays as large as its largest commit for as long as anyone has the store open.
  `journal_size_limit = ${16 * 2 ** 20}`,
]

export async function openSqlite(file: string): Promise<Store> {
  let connection: Sqlite.Database | undefined
  try {
    connection = await connect(file)
    const database = databaseOf(connection, file)
    const store = crossChecked(erasing(sqlStore(database), connection), database, file)
    return await watermarked(store, database, file)
  } catch (error) {
    connection?.close()
    throw storeError(file, error)
  }
}

/** `secure_delete` blanks a deleted run in the database, but the log keeps its old pages until it is emptied. */
function erasing(store: Store, connection: Sqlite.Database): Store {
  return {
    ...store,
    async delete(run) {
      const deleted = await store.delete(run)
      // Writers wait with us, so a reader that stays is not waited out. The log then goes at the last close.
      try {
        connection.exec('PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)')
      } finally {
        connection.pragma(`busy_timeout = ${LOCK_WAIT}`)
      }
      return deleted
    },
  }
}

function databaseOf(connection: Sqlite.Database, file: string): Database {
  const presence = filePresence(realpathSync(file))
  const cache = new Map<string, Sqlite.Statement>()
  const prepared = (sql: string) => {
    if (!cache.has(sql)) cache.set(sql, connection.prepare(sql))
    return cache.get(sql) as Sqlite.Statement
  }
  const run = (statements: Statement[]) => {
    for (const statement of statements) prepared(statement[0]).run(statement.slice(1))
  }
  const runAtomically = connection.transaction(run).immediate
  const checkLog = logChecker(realpathSync(file))
  let flushing = false

  return {
    presence,
    witness: (key, seq) => ['UPDATE runs SET changed = ? WHERE key = ?', seq, key],

    async query<Row>(...[sql, ...parameters]: Statement) {
      try {
        return prepared(sql).all(parameters) as Row[]
      } catch (error) {
        throw storeError(file, error)
      }
    },

    async commit(statements, flush) {
      try {
        // Under NORMAL a commit survives a killed process. FULL also syncs the log, and so all before it.
        if (flush !== flushing) connection.exec(`PRAGMA synchronous = ${flush ? 'FULL' : 'NORMAL'}`)
        flushing = flush
        if (statements.length === 1) run(statements)
        else runAtomically(statements)
        if (flush) checkLog()
        return true
      } catch (error) {
        if (codeOf(error).startsWith('SQLITE_CONSTRAINT')) return false
        throw storeError(file, error)
      }
    },

    async close(lingering) {
      connection.close()
      if (lingering) lingering.finally(presence.leave)
      else presence.leave()
    },
  }
}

/**
 * If an app's code so much as reads the store's files, this process loses its locks on them. The next process to
 * close the store then removes the log, and SQLite lets us go on writing to a file that nobody will read.
 */
function logChecker(file: string): () => void {
  const inode = () => statSync(`${file}-wal`, { throwIfNoEntry: false })?.ino
  const ours = inode()
  return () => {
    if (inode() === ours) return
    throw new PawlError(
      'store_unavailable',
      `The log of the store ${file} was removed while it was in use.`,
      {
        hint: "Keep tools from opening or removing the store's files, and resume in a new process.",
      },
    )
  }
}

/** A file that exists is not opened: closing any descriptor of it would drop this process's locks on it. */
function prepareFiles(file: string): void {
  const [mode, sharedMode] = [file, `${file}-shm`].map((it) => statSync(it, { throwIfNoEntry: false })?.mode)
  if (mode === undefined) {
    const folder = dirname(file)
    if (mkdirSync(folder, { recursive: true }) && basename(folder) === '.pawl') {
      writeFileSync(join(folder, '.gitignore'), '*\n')
    }
    rmSync(`${file}-mark`, { force: true })
    // A journal holds whole conversations, so it is private from its first byte.
    closeSync(openSync(file, 'a', 0o600))
  } else if ((mode & constants.S_IFMT) === constants.S_IFDIR) {
    throw new PawlError('store_unavailable', `The store ${file} is a folder.`, {
      hint: `Give a file, such as ${join(file, 'pawl.db')}.`,
    })
  } else if (sharedMode && mode & ~sharedMode & 0o200) {
    // SQLite made these while the store was read-only, and they would keep it so.
    for (const suffix of ['-shm', '-wal']) chmodSync(file + suffix, mode)
  }
}

async function connect(file: string): Promise<Sqlite.Database> {
  prepareFiles(file)
  const connection = new Sqlite(file, { timeout: LOCK_WAIT })
  try {
    const read = (pragma: string) => connection.pragma(pragma, { simple: true }) as number
    const isEmpty = () => read('schema_version') === 0
    if (isEmpty()) {
      const schema = `${SCHEMA} PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${FORMAT_VERSION}`
      // With the default of 4 KB, entries of a kilobyte or two leave a quarter of each page empty.
      connection.pragma('page_size = 8192')
      await enterWalMode(connection)
      connection.transaction(() => isEmpty() && connection.exec(schema)).immediate()
    }
    if (read('application_id') !== APPLICATION_ID) {
      throw new PawlError('store_unreadable', `${file} is a database, but not a Pawl store.`)
    }
    checkFormat(read('user_version'), `The store ${file}`)
    await enterWalMode(connection)
    for (const setting of SETTINGS) connection.pragma(setting)
    return connection
  } catch (error) {
    connection.close()
    throw error
  }
}

/** When two processes switch at once, SQLite fails one without waiting, to avoid a deadlock. */
async function enterWalMode(connection: Sqlite.Database, attempts = 100): Promise<void> {
  try {
    connection.pragma('journal_mode = WAL')
  } catch (error) {
    if (codeOf(error) !== 'SQLITE_BUSY' || attempts === 0) throw error
    await new Promise((resolve) => setTimeout(resolve, 10))
    await enterWalMode(connection, attempts - 1)
  }
}
