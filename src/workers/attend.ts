import type { Job } from 'bullmq'
import { errorOf, PawlError } from '../core/errors.ts'
import { findRun, openJournal } from '../runtime/host.ts'
import { ApplicationRuntime } from '../runtime/runtime.ts'
import type { DueRun, DueRuns } from './due.ts'

/** A run that has been under this many workers when they died is likely to be what kills them. */
const MOST_STALLS = 10
const SECOND = 1000
const LONGEST_BACKOFF = 60_000

export type RunJob = Job<{ key: number }>

/** The milliseconds after which a job should come again, or nothing if it is done. */
type Delay = number | undefined

export interface Attendant {
  runtime: ApplicationRuntime
  due: DueRuns
  /** The config hash of the app that this queue serves. */
  config: string
  handBack: AbortSignal
  signal: AbortSignal
  report(error: unknown, run?: string): void
}

/** Takes a job's run as far as it can go. A job is only a hint, so it is harmless for one to come twice, or late. */
export async function attend(attendant: Attendant, job: RunJob): Promise<Delay> {
  const { runtime, due, config, handBack, report } = attendant
  const run = await due.find(job.data.key)
  if (run?.config !== config || handBack.aborted) return
  const { id, owner, status } = run
  try {
    const { claims, store } = ApplicationRuntime.hostOf(runtime)
    if (owner && (await claims.isOwned(id, owner)) && !(await store.presence.isAway?.(owner))) return SECOND
    if (job.stalledCounter < MOST_STALLS || status !== 'running') return await drive(attendant, run)
    await runtime.stop(id)
    report(
      new PawlError('run_kills_workers', `It was stopped, as ${MOST_STALLS} workers died while running it.`),
      id,
    )
  } catch (error) {
    // Losing a run to another worker, or to a deletion, leaves nothing to do.
    if (PawlError.is(error, 'ownership_lost') || PawlError.is(error, 'run_not_found')) return
    report(error, id)
    return Math.min(job.attemptsStarted * SECOND, LONGEST_BACKOFF)
  }
}

async function drive({ runtime, due, signal, handBack }: Attendant, before: DueRun): Promise<Delay> {
  const { id, key } = before
  const host = ApplicationRuntime.hostOf(runtime)
  const result = await runtime.resume(id, { unattended: true, signal, handBack })
  if (result.status === 'blocked' && result.error) throw errorOf(result.error)

  const after = await due.find(key)
  if (!after || after.status === 'queued') return
  if (after.status === 'running') {
    // Another owner has just claimed it, or a lease has yet to lapse, or its owner died after being asked to stop.
    const orphaned = !(await host.claims.isOwned(id, after.owner ?? undefined))
    if (orphaned && (await openJournal(host, id)).state.life.stopping) await runtime.stop(id)
    return SECOND
  }
  if (after.lagging) {
    const { error = 'It has not seen every event.' } = (await findRun(host, id)).notes.projection ?? {}
    throw new PawlError('projection_lags', `The projector is behind. ${error}`)
  }

  if (after.status !== 'waiting') await due.rest(after)
  // A decision may have come just after the run was let go. It stays due until a look finds it unchanged.
  else if (after.changed === before.changed) {
    const expiries = result.pending.flatMap(({ expiresAt }) => expiresAt ?? [])
    await due.rest(after, expiries.length ? Math.min(...expiries) : undefined)
  }
}
