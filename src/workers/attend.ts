import { errorOf, PawlError } from '../core/errors.ts'
import type { WatchOptions } from '../runtime/execute.ts'
import { openJournal } from '../runtime/host.ts'
import { ApplicationRuntime } from '../runtime/runtime.ts'
import type { DueRun, DueRuns } from './due.ts'

/** A run that has been under this many workers when they died is likely to be what kills them. */
const MOST_STALLS = 10
const OWNER_CHECK = 1000
const PROJECTION_RETRY = 2000
const ERROR_RETRY = 5000

export interface Attendant extends Pick<WatchOptions, 'signal' | 'handBack'> {
  runtime: ApplicationRuntime
  due: DueRuns
  /** The config hash of the app that this queue serves. */
  config: string
  report(error: unknown, run?: string): void
}

/**
 * Does what a job asks: takes its run as far as it can go. A job is only a hint, so it is harmless for one
 * to come twice, or late. Gives the milliseconds after which to try again, if the job is not done.
 */
export async function attend(attendant: Attendant, key: number, stalls: number): Promise<number | undefined> {
  const { runtime, due, config, handBack, report } = attendant
  const run = await due.find(key)
  if (run?.config !== config || handBack?.aborted) return
  const { id, owner } = run
  try {
    if (await ApplicationRuntime.hostOf(runtime).claims.isOwned(id, owner ?? undefined)) return OWNER_CHECK
    if (stalls < MOST_STALLS || run.status !== 'running') return await drive(attendant, run)
    await runtime.stop(id)
    report(
      new PawlError('run_kills_workers', `It was stopped, as ${stalls} workers have died while running it.`),
      id,
    )
  } catch (error) {
    // Losing a run to another worker, or to a deletion, leaves nothing to do.
    if (PawlError.is(error, 'ownership_lost') || PawlError.is(error, 'run_not_found')) return
    report(error, id)
    return ERROR_RETRY
  }
}

async function drive(
  { runtime, due, signal, handBack }: Attendant,
  before: DueRun,
): Promise<number | undefined> {
  const { id, key } = before
  const result = await runtime.resume(id, { unattended: true, signal, handBack })
  if (result.status === 'blocked' && result.error) throw errorOf(result.error)

  const after = await due.find(key)
  if (!after || after.status === 'queued') return
  if (after.status === 'running') return settleStop(runtime, after)
  if (after.lagging) return PROJECTION_RETRY
  if (after.status !== 'waiting') await due.rest(after)
  // A decision may have come just after the run was let go. It stays due until a look finds it unchanged.
  else if (after.changed === before.changed) {
    const expiries = result.pending.flatMap(({ expiresAt }) => expiresAt ?? [])
    await due.rest(after, expiries.length ? Math.min(...expiries) : undefined)
  }
}

/** Either another owner has just claimed the run, or its owner died after being asked to stop it. */
async function settleStop(runtime: ApplicationRuntime, { id }: DueRun): Promise<number> {
  const journal = await openJournal(ApplicationRuntime.hostOf(runtime), id)
  if (journal.state.life.stopping) await runtime.stop(id)
  return OWNER_CHECK
}
