// Pawl's own copy, so that every contender runs the same build of SQLite and nothing is compiled twice.
import Sqlite from '../../node_modules/better-sqlite3/lib/index.js'
import { database } from '../measure.mjs'

/** WAL with synchronous = NORMAL, which is what LangGraph's checkpointer gets by default. */
export function openDatabase() {
  const connection = new Sqlite(database)
  connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL')
  return connection
}
