import { randomUUID } from 'node:crypto'
import { readFileSync, readlinkSync } from 'node:fs'
import { hostname } from 'node:os'
import type { Pool } from 'pg'
import type { Database } from '../database.ts'
import type { Presence } from '../store.ts'
import type { Persist } from './outage.ts'

/** An owner that has been silent for this long loses its runs. */
const LEASE = 10_000
const HEARTBEAT = 500
/** An owner stops trusting its lease this long before others may, in case their clocks run at other rates. */
const MARGIN = 2000
/** A living owner whose connection breaks is back within a heartbeat or two. */
const RECONNECTING = 1500

/** A slower heartbeat is of no use, and to give it up leaves time for one on a new connection. */
export const HEARTBEAT_TIMEOUT = LEASE / 2

/** Of a row in `owners`, by the server's clock. Nobody is blamed for silence while the server was down. */
export const HEARD_LATELY = `greatest(seen_at, pg_postmaster_start_time()) > now() - interval '${LEASE} ms'`

// Heartbeats take a lock for their session, which the server frees when that connection closes.
const BEAT = `
  INSERT INTO owners VALUES ($1, $2, $3, now()) ON CONFLICT (name) DO UPDATE SET seen_at = now()
  RETURNING pg_try_advisory_lock(hashtextextended(name, 0))`
const DISCONNECTED = 'pg_try_advisory_xact_lock_shared(hashtextextended(name, 0))'

/** The owners that are plainly at work. Of any other, ask `isAway`. CASE spares the long dead a lock each. */
export const AT_WORK = `SELECT name FROM owners WHERE CASE WHEN ${HEARD_LATELY} THEN NOT ${DISCONNECTED} END`

// A restart of the server closes every connection, and says nothing of their owners.
const STANDING = `
  SELECT place, pid, ${HEARD_LATELY} AS heard,
    seen_at BETWEEN pg_postmaster_start_time() AND now() - interval '${RECONNECTING} ms' AND ${DISCONNECTED} AS "hungUp"
  FROM owners WHERE name = ?`

const END_TRANSACTIONS = `
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE application_name = ? AND usename = current_user AND backend_xid IS NOT NULL`

/** It tells an operator where to look. It is also the `application_name` of our sessions, so 63 bytes at most. */
export const newOwnerName = () =>
  `${hostname()
    .replace(/[^\w.-]/g, '')
    .slice(0, 40)}:${process.pid}:${randomUUID().slice(-12)}`

export interface SharedPresence extends Presence {
  /** Resolves once others can see us. No commit may name us as an owner before that. */
  joined(): Promise<void> | undefined
  leave(): Promise<void>
}

/**
 * Between machines, silence is all that can be observed, and a silent owner may only be frozen or cut off.
 * So silence is enough to take its runs, which the journal's fence makes safe, but never counts as death.
 * That takes proof: it removed its own row when its last call had ended, or it ran on our kernel and its
 * process is gone. A closed connection proves no more than silence does, but comes sooner.
 * `pool` is for heartbeats alone, so that they never wait behind other work.
 */
export function sharedPresence(
  name: string,
  pool: Pool,
  query: Database['query'],
  persist: Persist,
): SharedPresence {
  const place = placeOfThisProcess()
  let timer: NodeJS.Timeout | undefined
  let beating: Promise<void> | undefined
  /** How long ago we sent the last heartbeat that is known to have arrived. */
  let silence: (() => number) | undefined

  function beat(): Promise<void> {
    beating ??= (async () => {
      const sent = stopwatch()
      await pool.query(BEAT, [name, place, process.pid])
      silence = sent
    })().finally(() => {
      beating = undefined
    })
    return beating
  }

  async function standing(owner: string): Promise<'present' | 'hung up' | 'silent' | 'dead'> {
    if (owner === name) return 'present'
    const [row] = await query<{ place: string | null; pid: number; heard: boolean; hungUp: boolean }>(
      STANDING,
      owner,
    )
    if (!row || (place && row.place === place && isGone(row.pid))) return 'dead'
    if (row.heard && !row.hungUp) return 'present'
    // It may have gone halfway through sending a commit, whose locks would keep us from its runs.
    await query(END_TRANSACTIONS, owner)
    return row.heard ? 'hung up' : 'silent'
  }

  return {
    self() {
      timer ??= setInterval(() => beat().catch(() => {}), HEARTBEAT).unref()
      return name
    },
    isSelf: (owner) => owner === name,
    isAlive: async (owner) => ['present', 'hung up'].includes(await standing(owner)),
    isAway: async (owner) => (await standing(owner)) !== 'present',
    isDead: async (owner) => (await standing(owner)) === 'dead',

    async lease() {
      while (!silence || silence() > HEARTBEAT_TIMEOUT) await persist(beat)
      // Later heartbeats must not count: one that follows a lapse does not undo a takeover.
      const since = silence
      return () => since() < LEASE - MARGIN
    },

    joined: () => (timer && !silence ? persist(beat) : undefined),

    async leave() {
      clearInterval(timer)
      if (timer) await pool.query('DELETE FROM owners WHERE name = $1', [name]).catch(() => {})
      await pool.end()
    },
  }
}

/** The steady clock stands still while a machine sleeps, and the wall clock can be set back. */
function stopwatch(): () => number {
  const [steady, wall] = [performance.now(), Date.now()]
  return () => Math.max(performance.now() - steady, Date.now() - wall)
}

/** Two processes with the same place can see each other's pids. Only Linux can tell us that. */
function placeOfThisProcess(): string | null {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()
    return `${hostname()} ${boot} ${readlinkSync('/proc/self/ns/pid')}`
  } catch {
    return null
  }
}

function isGone(pid: number): boolean {
  try {
    return !process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH'
  }
}
