// Pawl's own copy, so that all who use better-sqlite3 run the same build of it, and it is compiled once.
import Sqlite from '../../../node_modules/better-sqlite3/lib/index.js'
import { trial } from '../../measure.mjs'

/** WAL with synchronous = NORMAL, which is what LangGraph's checkpointer gets by default. */
export function openDatabase() {
  const connection = new Sqlite(trial.database)
  connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL')
  return connection
}
