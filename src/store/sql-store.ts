import { decode, encode, parseStored, type Sealed, seal, unseal } from './codec.ts'
import type { Database, Statement } from './database.ts'
import { groupCommits } from './group-commit.ts'
import { annotateRun, insertRun, updateRun } from './run-row.ts'
import type { Commit, RunSummary, Store, StoredRun } from './store.ts'
import { watcher } from './watch.ts'

interface RunRow {
  key: number
  id: string
  summary: string
  notes: string
}

/** The statements that write a commit, for one way to name its run. */
const writing = (run: string) => ({
  entry: `INSERT INTO entries (run, seq, checksum, body) VALUES (${run}, ?, ?, ?)`,
  blobUser: `INSERT INTO blob_users (run, hash) VALUES (${run}, ?) ON CONFLICT DO NOTHING`,
})
const BY_KEY = writing('?')
const BY_ID = writing('(SELECT key FROM runs WHERE id = ?)')

function statementsOf(commit: Commit, sql: typeof BY_KEY, run: string | number): Statement[] {
  const blobs = new Map(commit.blobs)
  const statements = commit.entries.map(
    (entry): Statement => [sql.entry, run, entry.seq, ...seal(encode(entry, blobs))],
  )
  for (const [hash, text] of blobs) {
    statements.push(
      ['INSERT INTO blobs (hash, body) VALUES (?, ?) ON CONFLICT DO NOTHING', hash, JSON.stringify(text)],
      [sql.blobUser, run, hash],
    )
  }
  return statements
}

function joined(parts: Statement[], separator: string): Statement {
  return [parts.map(([sql]) => sql).join(separator), ...parts.flatMap(([, ...values]) => values)]
}

function newest(filters: Statement[], limit: number): Statement {
  const [where, ...values] = joined(filters, ' AND ')
  const select = `SELECT key, id, summary, notes FROM runs WHERE ${where} ORDER BY key DESC LIMIT ?`
  return [`SELECT * FROM (${select}) AS newest`, ...values, limit]
}

function runOf({ key, id, summary, notes }: RunRow): StoredRun {
  return { key, id, ...parseStored<RunSummary>(summary), notes: parseStored(notes) }
}

/** The store's logic, in SQL that SQLite and PostgreSQL share. */
export function sqlStore(database: Database): Store {
  const commit = groupCommits(database)
  const { watch, fairly } = watcher(database, commit)

  async function lastSeq(from: string, value: string | number): Promise<number> {
    const [row] = await database.query<{ seq: number | null }>(`SELECT max(seq) AS seq FROM ${from}`, value)
    return row?.seq ?? 0
  }

  const store: Store = {
    presence: database.presence,
    secrets: database.secrets ?? [],

    async create(id, notes, first) {
      const insert = insertRun(id, notes, first)
      return (await commit([insert, ...statementsOf(first, BY_ID, id)], true)) ? store.find(id) : undefined
    },

    async find(id) {
      const [row] = await database.query<RunRow>('SELECT key, id, summary, notes FROM runs WHERE id = ?', id)
      return row && runOf(row)
    },

    async list({ statuses, app, rollout, asking, search, before, limit }) {
      const filters: Statement[] = [['rollout = ?', Number(!!rollout)]]
      if (app) filters.push(['app = ?', app])
      if (asking) filters.push(['asking = 1'])
      if (search) {
        const pattern = `%${JSON.stringify(search).slice(1, -1).replace(/[!%_]/g, '!$&')}%`
        filters.push(["lower(id || ' ' || app || ' ' || task) LIKE lower(?) ESCAPE '!'", pattern])
      }
      if (before) filters.push(['key < (SELECT key FROM runs WHERE id = ?)', before])
      // Asked for several statuses at once, a database walks every run by age. One at a time, it uses their index.
      const branches = statuses?.map((status) => newest([...filters, ['status = ?', status]], limit))
      const [sql, ...values] = joined(branches ?? [newest(filters, limit)], ' UNION ALL ')
      const rows = sql
        ? await database.query<RunRow>(`${sql} ORDER BY key DESC LIMIT ?`, ...values, limit)
        : []
      return rows.map(runOf)
    },

    append: (key, next) =>
      fairly(key, () =>
        commit([...statementsOf(next, BY_KEY, key), ...updateRun(key, next, database.witness)], next.flush),
      ),

    async read(key, after = 0, limit = Number.MAX_SAFE_INTEGER) {
      const sql = 'SELECT checksum, body FROM entries WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?'
      return decode(await database.query<Sealed>(sql, key, after, limit), store.blob)
    },

    length: (key) => lastSeq('entries WHERE run = ?', key),

    watch,

    async blob(hash) {
      const [row] = await database.query<{ body: string }>('SELECT body FROM blobs WHERE hash = ?', hash)
      return row && parseStored<string>(row.body)
    },

    async annotate(key, notes) {
      await commit([annotateRun(key, notes)], false)
    },

    async delete({ key, id, owner }) {
      const unclaimed = 'FROM runs WHERE key = ? AND owner IS NOT DISTINCT FROM ?'
      const ownBlobs = `
        SELECT hash FROM blob_users AS mine WHERE run = (SELECT key ${unclaimed})
        AND NOT EXISTS (SELECT 1 FROM blob_users WHERE hash = mine.hash AND run <> mine.run)`
      await commit(
        [
          // Of two deletions at once, each would leave a shared blob to the other.
          ...(database.takeTurns ? [database.takeTurns] : []),
          [`DELETE FROM blobs WHERE hash IN (${ownBlobs})`, key, owner ?? null],
          [`DELETE ${unclaimed}`, key, owner ?? null],
        ],
        true,
      )
      return (await store.find(id))?.key !== key
    },

    async readLog<T>(name: string, after = 0) {
      const sql = 'SELECT checksum, body FROM logs WHERE name = ? AND seq > ? ORDER BY seq'
      return (await database.query<Sealed>(sql, name, after)).map(unseal<T>)
    },

    logLength: (name) => lastSeq('logs WHERE name = ?', name),

    appendLog(name, seq, record, run) {
      const sql = 'INSERT INTO logs (name, seq, checksum, body, run) VALUES (?, ?, ?, ?, ?)'
      return commit([[sql, name, seq, ...seal(JSON.stringify(record)), run ?? null]], true)
    },

    close: (lingering) => database.close(lingering),
  }
  return store
}
