import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import fc from 'fast-check'
import { SCENARIOS } from './scenarios.mjs'

const WORKER = fileURLToPath(new URL('worker.mjs', import.meta.url))
const ALL = Object.keys(SCENARIOS)

/**
 * A random instant is some fault point, or some milliseconds after it. Time alone would not do: on a busy
 * machine, every kill would come before the work began.
 */
const INSTANT = fc.noBias(
  fc.record({ points: fc.integer({ min: 1, max: 200 }), delay: fc.option(fc.nat(5), { freq: 3 }) }),
)

/** Resolves once the worker has been killed or, if it was given no instant, has finished. */
async function live(plan) {
  // A life is too short for optimised code to repay its compilation.
  const worker = spawn(process.execPath, ['--max-lazy', '--no-opt', WORKER, JSON.stringify(plan)])
  worker.stdout.on('data', () => setTimeout(() => worker.kill('SIGKILL'), plan.delay))
  const [errors, [code, signal]] = await Promise.all([text(worker.stderr), once(worker, 'close')])
  if (plan.points ? signal !== 'SIGKILL' : code !== 0) throw new Error(`The worker failed.\n${errors}`)
}

/** Kills one worker after another on a store, and lets a last one finish. They act on the world in `folder`. */
export async function killAtRandom(store, folder, { kills, seed, onKill = () => {} }) {
  for (const [life, instant] of fc.sample(INSTANT, { seed, numRuns: kills }).entries()) {
    // To load a YAML app with commands costs as much as all the rest, so it is in one life of three.
    const names = ALL.filter((name) => name !== 'commands' || life % 3 === 0)
    await live({ store, folder, life, names, ...instant })
    onKill()
  }
  await live({ store, folder, life: kills, names: ALL })
}
