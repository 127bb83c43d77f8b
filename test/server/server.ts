import { EventSourceParserStream } from 'eventsource-parser/stream'
import { serve } from 'pawl-agent/server'
import { expect, onTestFinished, vi } from 'vitest'
import { newStore } from '../support/store.ts'

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 })

/** A caller of the API at `origin`. `get` and `post` give the reply's JSON, and `call` its status too. */
export function clientOf({ origin, token }) {
  const send = (path, { headers = {}, ...init } = {}) =>
    fetch(`${origin}/api/${path}`, { ...init, headers: { authorization: `Bearer ${token}`, ...headers } })
  async function call(method, path, body = undefined) {
    const response = await send(path, { method, body: JSON.stringify(body) })
    return { status: response.status, body: await response.json() }
  }
  const get = async (path) => (await call('GET', path)).body
  return {
    send,
    call,
    get,
    post: async (path, body = undefined) => (await call('POST', path, body)).body,
    /** The run, once it has this status. */
    until: (id, status) =>
      eventually(async () => {
        const run = await get(`runs/${id}`)
        expect(run.status).toBe(status)
        return run
      }),
    async *stream(path, headers = {}) {
      const { body } = await send(path, { headers })
      const messages = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())
      for await (const { id, data } of messages) yield { ...JSON.parse(data), lastEventId: id }
    },
  }
}

/** A server on a free port and, unless one is given, a new store. A fault that it reports fails the test. */
export async function openServer(options = {}) {
  const store = options.store ?? (await newStore())
  const faults = []
  const server = await serve({ port: 0, onError: (error) => faults.push(error), ...options, store })
  onTestFinished(async () => {
    await server.close()
    expect(faults).toEqual([])
  })
  return { ...server, ...clientOf(server), store }
}

export async function collect(events) {
  const all = []
  for await (const event of events) all.push(event)
  return all
}

export function gate() {
  let open: () => void
  const opened = new Promise<void>((resolve) => {
    open = resolve
  })
  return { open, opened }
}
