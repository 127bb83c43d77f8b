import { setTimeout as sleep } from 'node:timers/promises'
import { eventOf, type RunEvent } from '../events/run-event.ts'
import { findRun, type Host } from './host.ts'

const PAGE = 500
const FOLLOW_INTERVAL = 100

export interface EventOptions {
  /** Only events with a greater `seq`. */
  after?: number
  /** Wait for new events, until the run is neither queued nor running. */
  follow?: boolean
  signal?: AbortSignal
}

export async function* readEvents(host: Host, id: string, options: EventOptions): AsyncGenerator<RunEvent> {
  const { follow, signal } = options
  const { key } = await findRun(host, id)
  const [first] = await host.store.read(key, 0, 1)
  const nonce = first?.type === 'run.created' ? first.nonce : ''

  for (let { after = 0 } = options; !signal?.aborted; ) {
    // Asked before the read, so that the last events of a run that has just ended are not missed.
    const more = follow && (await isMoving(host, id))
    const entries = await host.store.read(key, after, PAGE)
    for (const entry of entries) yield eventOf(id, nonce, entry)
    after = entries.at(-1)?.seq ?? after
    if (entries.length === PAGE) continue
    if (!more) return
    await sleep(FOLLOW_INTERVAL)
  }
}

async function isMoving(host: Host, id: string): Promise<boolean> {
  const { status, owner } = await findRun(host, id)
  return status === 'queued' || host.claims.isOwned(id, owner)
}
