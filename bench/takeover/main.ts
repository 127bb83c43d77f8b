/** How long the runs of a killed worker stand still, with default settings. It needs PostgreSQL installed. */
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { ask, startCluster } from '../cluster.ts'
import { targets } from '../report.ts'

const RUNS = 16
const thinker = fileURLToPath(new URL('thinker.mjs', import.meta.url))
const { url } = startCluster()

/** From the signal until a second worker has asked the model for each of the first one's runs. */
async function secondsAfter(signal: NodeJS.Signals): Promise<number> {
  const schema = signal.toLowerCase()
  const start = (...flags: string[]) =>
    fork(thinker, [`${url}?schema=${schema}`, String(RUNS), ...flags], { execArgv: [] })
  const first = start('order')
  await once(first, 'message')
  const second = start()
  try {
    await sleep(3000)
    // Between machines there is no pid to go by.
    await ask(url, `UPDATE ${schema}.owners SET place = 'far'`)

    const signalled = performance.now()
    first.kill(signal)
    await once(second, 'message', { signal: AbortSignal.timeout(60_000) })
    return (performance.now() - signalled) / 1000
  } finally {
    for (const worker of [first, second]) worker.kill('SIGKILL')
  }
}

targets([
  ["Seconds until a killed worker's runs all go on", await secondsAfter('SIGKILL'), 3],
  ["Seconds until a frozen worker's runs all go on", await secondsAfter('SIGSTOP'), 15],
])
