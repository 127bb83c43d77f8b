import type { Presence } from './store.ts'

export type Statement = [sql: string, ...parameters: (string | number | null)[]]

/** The little that the store needs of a SQL database. Parameters are written `?`. */
export interface Database {
  readonly presence: Presence
  readonly secrets?: readonly string[]
  /** Transactions that begin with this take turns. A database that has one writer at a time needs none. */
  readonly takeTurns?: Statement
  /** Notes in a run's row that its journal has come this far, so that damage can't hide an effect's intent. */
  readonly witness?: (key: number, seq: number) => Statement
  query<Row>(...statement: Statement): Promise<Row[]>
  /** Runs the statements as one transaction. Resolves to false if one breaks a constraint. */
  commit(statements: Statement[], flush: boolean): Promise<boolean>
  close(lingering?: Promise<unknown>): Promise<void>
}
