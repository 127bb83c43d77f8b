import type { Pool, QueryConfig } from 'pg'

/** So that one slow query keeps few others waiting. */
const DEPTH = 64

interface Waiting {
  query: QueryConfig
  resolve(rows: unknown[]): void
  reject(error: unknown): void
}

/**
 * Sends each query at once if a connection is free. Those that have to wait go together in one round trip, and
 * still succeed or fail alone. pg's pool would send one at a time, and count the wait as a failure to connect.
 */
export function openReader(pool: Pool): (query: QueryConfig) => Promise<unknown[]> {
  const waiting: Waiting[] = []
  let free = pool.options.max

  async function send(group: Waiting[]): Promise<void> {
    const client = await pool.connect()
    // A lost connection fails its queries, and is also reported as an event, which would end the process.
    const ignore = () => {}
    let failed = false
    client.on('error', ignore).connection.stream.cork()
    const answers = group.map(({ query, resolve, reject }) =>
      client.query(query).then(
        ({ rows }) => resolve(rows),
        (error) => {
          failed = true
          reject(error)
        },
      ),
    )
    client.connection.stream.uncork()
    await Promise.all(answers)
    client.off('error', ignore).release(failed)
  }

  async function drain(): Promise<void> {
    for (free--; waiting.length; ) {
      const group = waiting.splice(0, DEPTH)
      await send(group).catch((error) => {
        for (const { reject } of group) reject(error)
      })
    }
    free++
  }

  return (query) =>
    new Promise((resolve, reject) => {
      waiting.push({ query, resolve, reject })
      if (free > 0) drain()
    })
}
