import { ApplicationRuntime } from 'pawl-agent'
import { openStore } from '../../src/store/open.ts'

/**
 * A runtime that can die at an exact instant, at a hundredth of the cost of a process. From `die()` on,
 * nothing that it writes reaches the store, and whatever stands for the world must heed `isAlive()` likewise.
 */
export async function mortalRuntime(location, options = {}) {
  const real = await openStore(location)
  let alive = true
  const store = { ...real }
  for (const write of ['create', 'append', 'annotate']) {
    store[write] = (...input) => (alive ? real[write](...input) : Promise.reject(new Error('It has died.')))
  }
  const runtime = await ApplicationRuntime.open({ ...options, store })
  return {
    runtime,
    isAlive: () => alive,
    die: () => (alive = false),

    /** Does the work and closes. Resolves to whether it died on the way. */
    async live(work) {
      await work(runtime).catch((error) => alive && Promise.reject(error))
      await runtime.close()
      return !alive
    },
  }
}
