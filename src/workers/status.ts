import { PawlError } from '../core/errors.ts'
import type { Database } from '../store/database.ts'
import { isPostgres } from '../store/open.ts'
import { type Address, addressOf } from '../store/postgres/address.ts'
import { openPostgres } from '../store/postgres/database.ts'
import { HEARD_LATELY } from '../store/postgres/presence.ts'

/** The unfinished work of one exact version of one app. */
export interface Backlog {
  app: string
  configHash: string
  queued: number
  running: number
  waiting: number
  /** For how long the oldest run of each status has had it. */
  queuedSeconds: number
  runningSeconds: number
  waitingSeconds: number
  /** Events of runs at rest that the app's projector has not seen. */
  projectionLag: number
}

export interface StoreStatus {
  backlogs: Backlog[]
  /** Workers, and other processes that have owned a run. One that is not `alive` has died or gone silent. */
  owners: { name: string; alive: boolean }[]
}

const perStatus = (status: string) => `
  count(*) FILTER (WHERE status = '${status}') AS ${status},
  greatest(0, max(age) FILTER (WHERE status = '${status}')) AS "${status}Seconds"`

// Each half of the condition has an index, so the runs that have ended cost nothing.
const BACKLOGS = `
  SELECT app, config AS "configHash", ${['queued', 'running', 'waiting'].map(perStatus)},
    coalesce(sum(changed - projected) FILTER (WHERE owner IS NULL AND projected < changed), 0)::bigint AS "projectionLag"
  FROM runs, LATERAL (SELECT (? - changed_at) / 1000::float AS age) AS ages
  WHERE due_at IS NOT NULL OR (rollout IN (0, 1) AND status = 'waiting')
  GROUP BY app, config ORDER BY app, config`

export async function statusOf({ query }: Database, now: number): Promise<StoreStatus> {
  const [backlogs, owners] = await Promise.all([
    query<Backlog>(BACKLOGS, Math.floor(now)),
    query<StoreStatus['owners'][number]>(`SELECT name, ${HEARD_LATELY} AS alive FROM owners ORDER BY name`),
  ])
  return { backlogs, owners }
}

export async function readStatus(store: string, { now = Date.now } = {}): Promise<StoreStatus> {
  sharedAddress(store)
  const database = await openPostgres(store)
  return statusOf(database, now()).finally(() => database.close())
}

export function sharedAddress(store: string): Address {
  if (isPostgres(store)) return addressOf(store)
  throw new PawlError('invalid_argument', 'Workers need a store that machines can share.', {
    hint: 'Set --store or PAWL_STORE to a postgres:// URL.',
  })
}
