import { once } from 'node:events'
import { createServer } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { within } from '../core/attempt.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import type { Database } from '../store/database.ts'
import type { Backlog, StoreStatus } from './status.ts'

const PROBE_TIMEOUT = 3000

const GAUGES: [name: string, field: keyof Backlog, help: string][] = [
  ['pawl_runs_queued', 'queued', 'Runs that wait for a worker.'],
  ['pawl_runs_running', 'running', 'Runs that have an owner.'],
  ['pawl_runs_waiting', 'waiting', 'Runs that wait for a person.'],
  ['pawl_oldest_queued_seconds', 'queuedSeconds', 'How long the oldest queued run has waited.'],
  ['pawl_oldest_running_seconds', 'runningSeconds', 'How long the oldest running run has had its owner.'],
  ['pawl_oldest_waiting_seconds', 'waitingSeconds', 'How long the oldest waiting run has waited.'],
  ['pawl_projection_lag_events', 'projectionLag', 'Events of runs at rest that are not yet projected.'],
]

export interface Endpoint {
  url: string
  close(): Promise<unknown>
}

interface EndpointOptions {
  port: number
  host?: string
  closing: AbortSignal
  database: Database
  status(): Promise<StoreStatus>
}

/** Serves /health and /metrics. They show counts and the ids of apps, and nothing of any run. */
export async function serveEndpoint(options: EndpointOptions): Promise<Endpoint> {
  const { port, host = '127.0.0.1', closing, database, status } = options

  async function answer(path?: string): Promise<[status: number, body: string]> {
    if (path === '/metrics') return [200, prometheusText(await status())]
    if (path !== '/health') return [404, 'Ask for /health or /metrics.\n']
    if (closing.aborted) return [503, 'Closing.\n']
    await database.query('SELECT')
    return [200, 'OK\n']
  }

  const server = createServer(async (request, response) => {
    const [code, body] = await within(PROBE_TIMEOUT, 'The store', () =>
      answer(request.url?.split('?')[0]),
    ).catch(() => [503, 'The store does not answer.\n'] as const)
    response.writeHead(code, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body)
  })
  try {
    await once(server.listen(port, host), 'listening')
  } catch (cause) {
    throw new PawlError(
      'invalid_argument',
      `The worker can't listen on ${host}, port ${port}: ${messageOf(cause)}.`,
      { cause },
    )
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close() {
      server.close().closeAllConnections()
      return once(server, 'close')
    },
  }
}

function prometheusText({ backlogs, owners }: StoreStatus): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
  const gauge = (name: string, help: string, samples: string[]) =>
    [`# HELP ${name} ${help}`, `# TYPE ${name} gauge`, ...samples.map((sample) => name + sample), ''].join(
      '\n',
    )

  const perApp = GAUGES.map(([name, field, help]) =>
    gauge(
      name,
      help,
      backlogs.map((it) => `{app=${quoted(it.app)},config=${quoted(it.configHash)}} ${it[field]}`),
    ),
  )
  const alive = owners.filter((owner) => owner.alive).length
  return [
    ...perApp,
    gauge('pawl_owners_alive', 'Workers and other owners with a lease.', [` ${alive}`]),
  ].join('')
}
