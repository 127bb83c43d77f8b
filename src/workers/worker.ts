import { setMaxListeners } from 'node:events'
import { type Failure, failureOf, PawlError } from '../core/errors.ts'
import { redactorFor } from '../runtime/redaction.ts'
import { ApplicationRuntime, type RuntimeOptions } from '../runtime/runtime.ts'
import { openPostgres } from '../store/postgres/database.ts'
import { storeError } from '../store/postgres/outage.ts'
import { sqlStore } from '../store/sql-store.ts'
import { dueRuns } from './due.ts'
import { type Endpoint, serveEndpoint } from './endpoint.ts'
import { migrateQueue, queueSchemaOf, serveQueue } from './queue.ts'
import { sharedAddress, statusOf } from './status.ts'

const REPEAT_AFTER = 60_000

export interface WorkerOptions extends Omit<RuntimeOptions, 'store' | 'loadAppFiles'> {
  /** A `postgres://` URL. */
  store: string
  /** Runs at once, for each app. */
  concurrency?: number
  /** Serve /health and /metrics here. 0 picks a free port. */
  port?: number
  host?: string
  /** Hears of each fault that the worker will try again after. By default they go to stderr. */
  onError?(failure: Failure): void
}

export interface Worker {
  /** Its name as the owner of runs. */
  name: string
  url?: string
  /** Takes no more runs, lets the calls in flight finish, and hands its runs back. */
  close(): Promise<void>
  /** As `close`, but it aborts the calls in flight. */
  abort(): Promise<void>
  /** Rejects if the worker had to give up. */
  closed: Promise<void>
}

/** Takes runs of exactly these apps from a shared store, until it is closed. */
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const { store, concurrency = 16, port, host: listenOn, onError = printFailure, ...runtimeOptions } = options
  const { applications = [] } = runtimeOptions
  const address = sharedAddress(store)
  if (applications.length === 0) throw new PawlError('invalid_argument', 'A worker needs at least one app.')
  if (!Number.isInteger(concurrency) || concurrency < 1) {
    throw new PawlError('invalid_argument', "A worker's concurrency is a whole number, 1 or more.")
  }

  const [closing, aborting] = [new AbortController(), new AbortController()]
  setMaxListeners(0, closing.signal, aborting.signal)
  const database = await openPostgres(store, { persistUntil: aborting.signal })
  const runtime = await ApplicationRuntime.open({ ...runtimeOptions, store: sqlStore(database) }).catch(
    async (error) => {
      await database.close()
      throw error
    },
  )
  const host = ApplicationRuntime.hostOf(runtime)
  const name = database.presence.self()
  const due = dueRuns(database, queueSchemaOf(address))
  const queues: Promise<unknown>[] = []
  let endpoint: Endpoint | undefined
  let fatal: unknown

  const closed = new Promise((resolve) => closing.signal.addEventListener('abort', resolve)).then(
    async () => {
      await Promise.all(queues)
      await Promise.all([runtime.close(), endpoint?.close()])
      if (fatal) throw fatal
    },
  )
  const close = () => {
    closing.abort()
    return closed
  }
  const abort = () => {
    // In this order, the runs are left queued and not stopped.
    closing.abort()
    aborting.abort()
    return closed
  }

  const tell = withoutRepeats(onError, host.now)
  function report(error: unknown, run?: string): void {
    const failure = failureOf(run ? error : storeError(address.label, error))
    tell({ ...failure, message: redactorFor(host)(run ? `Run ${run}: ${failure.message}` : failure.message) })
    if (failure.code !== 'store_rolled_back') return
    fatal = error
    abort().catch(() => {})
  }

  try {
    if (port !== undefined) {
      const probe = () => statusOf(database, host.now())
      endpoint = await serveEndpoint({
        port,
        host: listenOn,
        closing: closing.signal,
        database,
        status: probe,
      })
    }
    await Promise.all([migrateQueue(address, name), database.presence.lease?.()])
    const bindings = await Promise.all(applications.map((app) => host.registry.register(app)))
    const signals = { handBack: closing.signal, signal: aborting.signal }
    const shared = { address, name, runtime, due, concurrency, now: host.now, report, ...signals }
    for (const config of new Set(bindings.map(({ ref }) => ref.configHash))) {
      queues.push((await serveQueue({ ...shared, config })).drained)
    }
  } catch (error) {
    await abort()
    throw storeError(address.label, error)
  }
  return { name, url: endpoint?.url, close, abort, closed }
}

/** An outage fails every attempt in the same words. */
function withoutRepeats(tell: (failure: Failure) => void, now: () => number): typeof tell {
  const told = new Set<string>()
  let since = now()
  return (failure) => {
    if (now() - since > REPEAT_AFTER) told.clear()
    if (told.has(failure.message)) return
    if (told.size === 0) since = now()
    told.add(failure.message)
    tell(failure)
  }
}

function printFailure({ code, message }: Failure): void {
  console.error(JSON.stringify({ code, message }))
}
