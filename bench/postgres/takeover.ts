import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import pg from 'pg'

const RUNS = 16

/** From SIGKILL until a second worker has asked the model for each of the first one's runs. */
export async function takeoverSeconds(store: string): Promise<number> {
  const start = (...flags: string[]) =>
    fork(fileURLToPath(new URL('thinker.mjs', import.meta.url)), [store, String(RUNS), ...flags], {
      execArgv: [],
    })
  const first = start('order')
  await once(first, 'message')
  const second = start()
  await sleep(3000)

  // With no pid to go by, as between machines, the second has to wait out the lease.
  const client = new pg.Client(store)
  await client.connect()
  await client.query("UPDATE pawl.owners SET place = 'far'").finally(() => client.end())

  const killed = performance.now()
  first.kill('SIGKILL')
  await once(second, 'message', { signal: AbortSignal.timeout(60_000) }).finally(() => second.kill('SIGKILL'))
  return (performance.now() - killed) / 1000
}
