import { setTimeout as sleep } from 'node:timers/promises'
import {
  assertSchemaCompatibility,
  createPostgresBackend,
  DelayedError,
  type JobProgress,
  LATEST_SCHEMA_VERSION,
  type PostgresConnectionOptions,
  type PostgresQueueBackend,
  Queue,
  runMigrations,
  Worker,
} from 'bullmq'
import pg from 'pg'
import type { Address } from '../store/postgres/address.ts'
import { type Attendant, attend, type RunJob } from './attend.ts'
import { jobIdOf } from './due.ts'

const FEED_INTERVAL = 200
const FEED_PAGE = 200
const LONGEST_FEED_INTERVAL = 2000

/**
 * The sweep takes back the jobs of a worker that is away, so BullMQ's own check is left only those that an
 * outage made a living worker drop. It rewrites every active job twice, and is not to be made often. A lock
 * outlasts any pause that the worker's lease would.
 */
const RECOVERY = {
  lockDuration: 15_000,
  lockRenewTime: 5000,
  stalledInterval: 5000,
  runRetryDelay: 500,
  drainDelay: 1,
  // A job that BullMQ failed would only be fed in again. `attend` stops the run instead.
  maxStalledCount: 1_000_000,
}

export const queueSchemaOf = ({ schema }: Address) => `${schema}_queue`

/** The queue can be rebuilt from the store, so its commits need not wait for the disk. */
function connectionOf(address: Address, name: string) {
  return { ...address.config(name, { synchronous_commit: 'off' }), schema: queueSchemaOf(address) }
}

/**
 * BullMQ's migrations take a lock of their own, so any number of workers may start at once. They want the right
 * to create a schema even when there is nothing to do, so a queue that is up to date is only read.
 */
export async function migrateQueue(address: Address, name: string): Promise<void> {
  const client = new pg.Client(address.config(name, {})).on('error', () => {})
  await client.connect()
  const schema = queueSchemaOf(address)
  try {
    const version = await assertSchemaCompatibility(client, schema).catch(() => 0)
    if (version < LATEST_SCHEMA_VERSION) await runMigrations(client, schema)
  } finally {
    await client.end()
  }
}

/** BullMQ pauses only after a refused connection. After any other failure to fetch, it would try again at once. */
class PatientWorker extends Worker<
  RunJob['data'],
  void,
  string,
  PostgresQueueBackend,
  JobProgress,
  PostgresConnectionOptions
> {
  protected override moveToActive(token: string, name?: string) {
    return super.moveToActive(token, name).catch(async (error) => {
      await sleep(RECOVERY.runRetryDelay)
      throw error
    })
  }
}

/**
 * A job is a hint, so it is no fault that another worker has it now. BullMQ numbers these errors, but for a lock
 * that it could not renew, which it also reports of a job that has just finished.
 */
function isLostJob({ code, message }: Error & { code?: unknown }): boolean {
  return typeof code === 'number' || message.startsWith('could not renew lock')
}

interface QueueOptions extends Attendant {
  address: Address
  name: string
  concurrency: number
  now(): number
}

/**
 * Serves one exact version of one app, whose config hash names the queue, until `handBack` aborts. Resolves
 * once it is taking jobs; `drained` follows when the last has ended.
 */
export async function serveQueue(options: QueueOptions): Promise<{ drained: Promise<unknown> }> {
  const { address, name, config, concurrency, handBack, report } = options
  const queueName = config.replace(':', '-')
  const connection = connectionOf(address, name)

  async function process(job: RunJob, token?: string): Promise<void> {
    const delay = await attend(options, job)
    if (delay === undefined) return
    await job.moveToDelayed(Date.now() + delay, token)
    throw new DelayedError()
  }

  const queue = new Queue(
    queueName,
    {
      connection: { ...connection, max: 1 },
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    },
    createPostgresBackend,
  ).on('error', report)
  const worker = new PatientWorker(
    queueName,
    process,
    { connection: { ...connection, max: 3 }, name, concurrency, autorun: false, ...RECOVERY },
    createPostgresBackend,
  ).on('error', (error) => isLostJob(error) || report(error))
  const close = () => Promise.all([worker.close(), queue.close()])

  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]).catch(async (error) => {
    await close()
    throw error
  })

  /** A sweep that fails is reported and made again, so an outage during a recovery strands no run. */
  async function feed(): Promise<void> {
    while (!handBack.aborted) {
      let pause = FEED_INTERVAL
      try {
        const started = performance.now()
        await options.due.releaseAbandoned(queueName)
        const keys = await options.due.unqueued(config, queueName, options.now(), FEED_PAGE)
        // A long backlog makes the search slow, and then there is no hurry.
        pause =
          keys.length === FEED_PAGE
            ? 0
            : Math.min(LONGEST_FEED_INTERVAL, Math.max(pause, 10 * (performance.now() - started)))
        // `addBulk` makes two temporary tables each time, and needs the right to.
        for (const key of keys) await queue.add('run', { key }, { jobId: jobIdOf(key) })
      } catch (error) {
        report(error)
        pause = RECOVERY.runRetryDelay
      }
      await sleep(pause, undefined, { signal: handBack }).catch(() => {})
    }
  }

  worker.run().catch(report)
  return { drained: feed().then(close) }
}
