import { once } from 'node:events'
import { get, type IncomingMessage } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { createParser } from 'eventsource-parser'
import { type Target, table } from '../report.ts'
import { type Served, served } from './served.ts'

const CLIENTS = 200
/** A stream several times what the kernel's socket buffers hold, so that the stall reaches the server. */
const [STEPS, SIZE] = [1000, 16_000]

async function connect({ url, headers }: Served, id: string): Promise<IncomingMessage> {
  return (await once(get(`${url.origin}/api/runs/${id}/events`, { headers }), 'response'))[0]
}

/** Reads a stream to its end, and counts the events that did not follow the one before. */
async function drain(response: IncomingMessage) {
  const heard = { last: 0, faults: 0, bytes: 0 }
  const parser = createParser({
    onEvent({ id }) {
      if (id && Number(id) !== ++heard.last) heard.faults++
    },
  })
  for await (const text of response.setEncoding('utf8')) {
    heard.bytes += text.length
    parser.feed(text)
  }
  return heard
}

/** The most that the server holds while `work` goes on. */
async function peak(server: Served, work: Promise<unknown>): Promise<number> {
  let most = 0
  for (let done = false; !done; done = await Promise.race([work.then(() => true), sleep(500, false)])) {
    most = Math.max(most, await server.held())
  }
  return most
}

export async function manyClients(): Promise<Target[]> {
  const server = await served()
  await server.complete('warm-up', 10)
  const idle = await server.held()

  // The run is stopped until all have connected, so that they follow it live.
  await server.call('runs', { id: 'one', task: `${STEPS} ${SIZE}` })
  await server.call('runs/one/stop', {})
  const [stalled, ...others] = await Promise.all(
    Array.from({ length: CLIENTS }, () => connect(server, 'one')),
  )
  const reading = Promise.all(others.map(drain))
  await server.call('runs/one/resume', {})
  const busiest = await peak(server, reading)

  const stalling = await server.held()
  const late = await drain(stalled as IncomingMessage)
  const after = await server.held()
  const { length } = await server.call('runs/one/timeline')
  await server.close()

  const faults = [late, ...(await reading)].reduce(
    (sum, it) => sum + it.faults + Math.abs(length - it.last),
    0,
  )
  const stream = late.bytes / 1e6
  table(
    [
      'Clients',
      'Events each',
      'Stream each, MB',
      'Server idle, MB',
      'At its peak',
      'Only the stalled one left',
      'None left',
    ],
    [[CLIENTS, length, ...[stream, idle, busiest, stalling, after].map((size) => size.toFixed(1))]],
  )
  return [
    ['Events missed or repeated', faults, 0],
    ['Held for each client at the peak, as a share of its stream', (busiest - idle) / CLIENTS / stream, 0.1],
    ['Held for the stalled client, as a share of its stream', (stalling - after) / stream, 0.1],
  ]
}
