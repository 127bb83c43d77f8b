import { setTimeout as sleep } from 'node:timers/promises'
import { createPostgresBackend, DelayedError, Queue, runMigrations, Worker } from 'bullmq'
import pg from 'pg'
import type { Address } from '../store/postgres/address.ts'
import { type Attendant, attend, type RunJob } from './attend.ts'
import { jobIdOf } from './due.ts'

const FEED_INTERVAL = 200
const FEED_PAGE = 200
const LONGEST_FEED_INTERVAL = 2000

/** A killed worker's jobs come back within 8 s, a little before its lease on their runs has ended. */
const RECOVERY = {
  lockDuration: 6000,
  stalledInterval: 1000,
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

/** BullMQ's migrations take a lock of their own, so any number of workers may start at once. */
export async function migrateQueue(address: Address, name: string): Promise<void> {
  const client = new pg.Client(address.config(name, {})).on('error', () => {})
  await client.connect()
  await runMigrations(client, queueSchemaOf(address)).finally(() => client.end())
}

export interface QueueOptions extends Attendant {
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
  const worker = new Worker(
    queueName,
    process,
    { connection: { ...connection, max: 3 }, concurrency, autorun: false, ...RECOVERY },
    createPostgresBackend,
  ).on('error', report)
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
        const keys = await options.due.unqueued(config, queueName, options.now(), FEED_PAGE)
        // A long backlog makes the search slow, and then there is no hurry.
        pause =
          keys.length === FEED_PAGE
            ? 0
            : Math.min(LONGEST_FEED_INTERVAL, Math.max(pause, 10 * (performance.now() - started)))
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
