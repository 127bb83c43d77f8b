import { setTimeout as sleep, setImmediate as turn } from 'node:timers/promises'
import type { Context } from 'hono'
import { streamSSE } from 'hono/streaming'
import { PawlError } from '../core/errors.ts'
import { hasEnded } from '../core/lifecycle.ts'
import { eventPage } from '../inspect/events.ts'
import { findRun, type Host } from '../runtime/host.ts'
import { draftReader, type StreamedEvent } from './live.ts'
import type { Services } from './route.ts'

/** Milliseconds between looks at what this process knows, at the store, and between signs of life. */
const TICK = 30
const POLL = 300
const HEARTBEAT = 15_000
/** The events that are read, and held, for one client at a time. */
const PAGE = 32

interface Cursor {
  id: string
  after: number
}

/**
 * Each client has a cursor into the journal and nothing else, and it moves only as the client reads. So none
 * can miss or repeat an event, and for a stalled one nothing piles up.
 */
export async function streamEvents({ id, after: given }: Cursor, services: Services, context: Context) {
  const { length, over } = await positionOf(services.host, id)
  const last = context.req.header('last-event-id') || String(given)
  const after = Number(last)
  if (!/^\d+$/.test(last) || after > length) {
    throw new PawlError('invalid_position', `Run ${id} has events 1 to ${length}, not ${last}.`)
  }
  // This is how the standard tells an EventSource not to connect again.
  if (over && after === length) return context.body(null, 204)

  return streamSSE(context, async (stream) => {
    let wrote = performance.now()
    try {
      for await (const events of batchesOf(services, { id, after })) {
        if (stream.aborted) return
        if (events.length === 0 && performance.now() - wrote < HEARTBEAT) continue
        await stream.write(events.map(frameOf).join('') || ':\n\n')
        wrote = performance.now()
      }
    } catch (error) {
      if (!stream.aborted && !PawlError.is(error, 'run_not_found')) services.onError(error)
    }
  })
}

async function positionOf(host: Host, id: string) {
  const { key, status, owner } = await findRun(host, id)
  // Asked before the length, so that the last events of a run that has just ended are not missed.
  const over = hasEnded({ status }) && !(await host.claims.isOwned(id, owner))
  return { key, over, length: await host.store.length(key) }
}

/** Gives what is new at every tick, be it nothing, until the run has ended or is deleted. */
async function* batchesOf(
  { host, driver }: Services,
  { id, after }: Cursor,
): AsyncGenerator<StreamedEvent[]> {
  const run = await findRun(host, id)
  const [read, unsent] = [await eventPage(host.store, run), draftReader()]

  for (let polled = -Infinity, wasLive = false; ; await sleep(TICK)) {
    const live = driver.live.get(id)
    if ((live ? live.seq > after : wasLive) || performance.now() - polled >= POLL) {
      const { key, length, over } = await positionOf(host, id)
      for (polled = performance.now(); after < length; await turn()) {
        const events = await read(after, PAGE)
        if (events.length === 0) return
        after += events.length
        yield events
      }
      if (over || key !== run.key) return
    }
    wasLive = !!live
    // A draft continues the journal, so it is only for a client that has read all of that.
    yield live?.seq === after ? unsent(live) : []
  }
}

/** JSON has no bare line end, so nothing that an event holds can begin a field of its own. */
const frameOf = (event: StreamedEvent) =>
  `${'seq' in event ? `id: ${event.seq}\n` : ''}data: ${JSON.stringify(event)}\n\n`
