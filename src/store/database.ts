import type { Presence } from './store.ts'

export type Statement = [sql: string, ...parameters: (string | number | null)[]]

/** The little that the store needs of a SQL database. Parameters are written `?`. */
export interface Database {
  readonly presence: Presence
  query<Row>(...statement: Statement): Promise<Row[]>
  /** Runs the statements as one transaction. Resolves to false if one breaks a constraint. */
  commit(statements: Statement[], flush: boolean): Promise<boolean>
  close(lingering?: Promise<unknown>): Promise<void>
}
