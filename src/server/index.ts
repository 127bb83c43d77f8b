import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import * as z from 'zod'
import { messageOf, PawlError } from '../core/errors.ts'
import { inboxReader } from '../inspect/inbox.ts'
import { parse } from '../runtime/contract.ts'
import { ApplicationRuntime, type RuntimeOptions } from '../runtime/runtime.ts'
import { openDriver } from './driver.ts'
import { httpApp } from './http.ts'
import { sweep } from './sweep.ts'

export interface ServeOptions extends Omit<RuntimeOptions, 'loadAppFiles'> {
  /** 0 picks a free one. */
  port?: number
  /** The address to listen on. By default, loopback. */
  host?: string
  /** Further addresses by which people reach the server, such as a proxy's. */
  origins?: readonly string[]
  /** By default PAWL_TOKEN, or else a new random one. */
  token?: string | undefined
  /** Run nothing here: queue runs, and leave them to workers. */
  queueOnly?: boolean
  /** How many runs may be under way at once. The others stay queued. */
  concurrency?: number
  /** Hears of faults that no caller caused, such as a store that can't be reached. */
  onError?(error: unknown): void
}

export interface Server {
  /** The inspector's address, with the token. */
  url: string
  origin: string
  token: string
  /** Runs under way are left queued, and the next start goes on with them. */
  close(): Promise<void>
}

const settingsShape = z.object({
  port: z.int().min(0).max(65_535).default(7295),
  host: z.string().min(1).default('127.0.0.1'),
  origins: z.array(z.url({ protocol: /^https?$/ })).default([]),
  token: z.string().regex(/^[!-~]+$/, 'It must be visible ASCII, with no spaces.'),
  queueOnly: z.boolean().default(false),
  concurrency: z.int().min(1).default(64),
})

/** How long a close waits for the calls in flight, before it aborts them. */
const CLOSE_GRACE = 5000

/** Serves the HTTP API and the inspector, and runs the given apps' runs and no others. */
export async function serve(options: ServeOptions = {}): Promise<Server> {
  const { env = process.env, applications = [], onError = console.error } = options
  const token = options.token ?? (env.PAWL_TOKEN || randomBytes(24).toString('hex'))
  const settings = parse('serve', settingsShape, { ...options, token })

  const opening = Object.entries(options).filter(([key]) => key !== 'onError' && !(key in settings))
  const runtime = await ApplicationRuntime.open({ ...Object.fromEntries(opening), loadAppFiles: undefined })
  const host = ApplicationRuntime.hostOf(runtime)
  const driver = openDriver(runtime, { ...settings, onError })
  const apps = new Map(applications.map((app) => [app.id, app]))
  const origins = settings.origins.map((origin) => new URL(origin))
  const services = { runtime, host, driver, apps, inbox: inboxReader(host), onError }
  const { fetch } = httpApp(services, { token, origins })
  const server = createServer(getRequestListener(fetch, { overrideGlobalObjects: false }))

  try {
    await once(server.listen(settings.port, settings.host), 'listening')
  } catch (cause) {
    await runtime.close()
    const hint = 'Give another port with --port, or 0 for any free one.'
    throw new PawlError('port_unavailable', `The server can't listen: ${messageOf(cause)}.`, { cause, hint })
  }
  const origin = originOf(server.address() as AddressInfo)
  // Only now is the port known.
  origins.push(new URL(origin))

  const closing = new AbortController()
  const sweeping = sweep(host, driver, { signal: closing.signal, onError })
  let closed: Promise<void> | undefined

  async function close(): Promise<void> {
    closing.abort()
    const handedBack = driver.handBack()
    server.close().closeAllConnections()
    await sweeping
    await Promise.race([handedBack, sleep(CLOSE_GRACE, undefined, { ref: false })])
    await runtime.close()
  }

  return {
    url: `${origin}/?token=${encodeURIComponent(token)}`,
    origin,
    token,
    close: () => (closed ??= close()),
  }
}

function originOf({ address, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://127.0.0.1:${port}`
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}`
}
