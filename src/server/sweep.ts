import { setTimeout as sleep } from 'node:timers/promises'
import type { RunStatus } from '../core/lifecycle.ts'
import type { Host } from '../runtime/host.ts'
import type { RunResult } from '../runtime/result.ts'
import type { StoredRun } from '../store/store.ts'
import type { Driver } from './driver.ts'

const PAGE = 500
const INTERVAL = 1000
const RETRY_AFTER = 30_000
/** However many runs wait, sweeping takes no more than this share of the time. */
const DUTY = 0.05

/** A run that was tried is left alone until its journal grows or this time comes. */
interface Tried {
  length: number
  until: number
}

/**
 * Finds the runs that can move and that nobody is moving: those queued or interrupted, those whose pending
 * items were resolved by another process, and those with an expired approval. A failed sweep is made again.
 */
export async function sweep(
  host: Host,
  driver: Driver,
  { signal, onError }: { signal: AbortSignal; onError(error: unknown): void },
): Promise<void> {
  const statuses: RunStatus[] = driver.queueOnly ? ['waiting'] : ['running', 'queued', 'waiting']
  let tried = new Map<number, Tried>()

  async function visit(run: StoredRun): Promise<Tried | undefined> {
    if (driver.isDriving(run.id) || (await host.claims.isOwned(run.id, run.owner))) return tried.get(run.key)
    const [last, length] = [tried.get(run.key), await host.store.length(run.key)]
    if (last?.length === length && host.now() < last.until) return last

    const attempt = { length, until: Infinity }
    driver.drive(run.id).then((result) => {
      attempt.until = result?.status === 'waiting' ? firstExpiry(result) : host.now() + RETRY_AFTER
    })
    return attempt
  }

  async function once(): Promise<void> {
    const visited = new Map<number, Tried>()
    for (const status of statuses) {
      for await (const run of runsWith(host, status)) {
        const attempt = !signal.aborted && host.registry.latest(run.app) && (await visit(run))
        if (attempt) visited.set(run.key, attempt)
      }
    }
    tried = visited
  }

  while (!signal.aborted) {
    const began = performance.now()
    await once().catch(onError)
    const pause = Math.max(INTERVAL, (performance.now() - began) / DUTY)
    await sleep(Math.min(pause, RETRY_AFTER), undefined, { signal }).catch(() => {})
  }
}

const firstExpiry = ({ pending }: RunResult) => Math.min(...pending.map((it) => it.expiresAt ?? Infinity))

async function* runsWith({ store }: Host, status: RunStatus): AsyncGenerator<StoredRun> {
  for (let before: string | undefined; ; ) {
    const page = await store.list({ statuses: [status], before, limit: PAGE })
    yield* page
    if (page.length < PAGE) return
    before = page.at(-1)?.id
  }
}
