import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from 'hono'
import { streamSSE } from 'hono/streaming'
import { PawlError } from '../core/errors.ts'
import { hasEnded } from '../core/lifecycle.ts'
import { findRun } from '../runtime/host.ts'
import { draftReader, type StreamedEvent } from './live.ts'
import type { Services } from './route.ts'

/** Milliseconds between looks at what this process knows, at the store, and between signs of life. */
const TICK = 30
const POLL = 300
const HEARTBEAT = 15_000
/** Frames are written together up to this many characters. */
const CHUNK = 32_000

/**
 * Each client has a cursor into the journal and nothing else, and it moves only as the client reads. So none
 * can miss or repeat an event, and a stalled one holds a single page.
 */
export async function streamEvents(
  query: { id: string; after: number },
  services: Services,
  context: Context,
) {
  const { id } = query
  const { key, length, over } = await positionOf(services, id)
  const last = context.req.header('last-event-id') || String(query.after)
  if (!/^\d+$/.test(last) || Number(last) > length) {
    throw new PawlError('invalid_position', `Run ${id} has events 1 to ${length}, not ${last}.`)
  }
  // This is how the standard tells an EventSource not to connect again.
  if (over && Number(last) === length) return context.body(null, 204)

  return streamSSE(context, async (stream) => {
    try {
      const cursor = { id, key, after: Number(last) }
      for await (const chunk of chunksOf(services, cursor, () => stream.aborted)) await stream.write(chunk)
    } catch (error) {
      if (!stream.aborted && !PawlError.is(error, 'run_not_found')) services.onError(error)
    }
  })
}

async function positionOf({ host }: Services, id: string) {
  const { key, status, owner } = await findRun(host, id)
  // Asked before the length, so that the last events of a run that has just ended are not missed.
  const over = hasEnded({ status }) && !(await host.claims.isOwned(id, owner))
  return { key, over, length: await host.store.length(key) }
}

async function* chunksOf(
  services: Services,
  { id, key, after }: { id: string; key: number; after: number },
  isGone: () => boolean,
): AsyncGenerator<string> {
  const { runtime, driver } = services
  const unsent = draftReader()
  let [polled, wrote] = [-Infinity, performance.now()]

  for (let wasLive = false; !isGone(); await sleep(TICK)) {
    const [live, now] = [driver.live.get(id), performance.now()]
    let [chunk, over] = ['', false]
    if ((live ? live.seq > after : wasLive) || now - polled >= POLL) {
      const position = await positionOf(services, id)
      if (position.key !== key) return
      ;[polled, over] = [now, position.over]
      for await (const event of position.length > after ? runtime.events(id, { after }) : []) {
        after = event.seq
        chunk += frameOf(event)
        if (chunk.length < CHUNK) continue
        yield chunk
        if (isGone()) return
        chunk = ''
      }
    }
    // A draft continues the journal, so it is only for a client that has read all of that.
    if (live?.seq === after) chunk += unsent(live).map(frameOf).join('')
    wasLive = !!live

    if (chunk || now - wrote >= HEARTBEAT) {
      yield chunk || ':\n\n'
      wrote = now
    }
    if (over) return
  }
}

/** JSON has no bare line end, so nothing that an event holds can begin a field of its own. */
const frameOf = (event: StreamedEvent) =>
  `${'seq' in event ? `id: ${event.seq}\n` : ''}data: ${JSON.stringify(event)}\n\n`
