import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import { ApplicationRuntime } from 'pawl-agent'

const WORKER = fileURLToPath(new URL('worker.mjs', import.meta.url))
/**
 * A random instant is some milliseconds after the worker passes some fault point. Time alone would not do:
 * on a busy machine, every kill would come before the work began.
 */
const INSTANT = fc.noBias(fc.record({ points: fc.integer({ min: 1, max: 52 }), delay: fc.nat(5) }))
const OUTPUT = 'order done, reserve done, refund done, email done'
const WRITES = ['refund', 'email', 'adopt']
/** Four model calls, a read and an idempotent call. Each death may make one of them happen again. */
const REPEATABLE = 6

/** A store that one worker after another takes up, and a folder in which they leave their mark on the world. */
export function lane(store, world) {
  let lives = 0

  /** Resolves to whether the worker was killed. */
  async function live(plan, { points = Number.POSITIVE_INFINITY, delay = 0 } = {}) {
    const worker = spawn(process.execPath, [WORKER, store, world, String(++lives), String(plan)])
    worker.stdout.on('data', (dots) => {
      points -= dots.length
      if (points <= 0) setTimeout(() => worker.kill('SIGKILL'), delay)
    })
    const [errors, [code, signal]] = await Promise.all([text(worker.stderr), once(worker, 'close')])
    if (code !== 0 && signal !== 'SIGKILL') throw new Error(`The worker failed.\n${errors}`)
    return code !== 0
  }

  return {
    /** Kills a new run at each of these fault points in turn, until one gets to its end. */
    async killAtPoints(first, stride) {
      for (let point = first; await live(point); ) point += stride
      return audit(store, world)
    },

    async killAtRandom(kills, seed) {
      for (const instant of fc.sample(INSTANT, { seed, numRuns: kills })) await live('forever', instant)
      await live('finish')
      return audit(store, world)
    },
  }
}

/** Holds every run against what the world saw of it. */
async function audit(store, world) {
  const runtime = await ApplicationRuntime.open({ store })
  const totals = { runs: 0, recoveries: 0, lookedUp: 0, settled: 0, diedAt: [], faults: [] }
  for (const id of readdirSync(world)) {
    const lines = readFileSync(join(world, id), 'utf8').split('\n').filter(Boolean)
    const facts = lines.map((line) => JSON.parse(line))
    const events = []
    for await (const event of runtime.events(id)) events.push(event)
    const count = (type) => events.filter((event) => event.type === type).length

    totals.runs += 1
    totals.recoveries += count('run.claimed') - count('run.waiting') - 1
    totals.lookedUp += count('effect.found')
    totals.settled += count('pending.resolved')
    totals.diedAt.push(...facts.flatMap(({ diedAt }) => diedAt ?? []))
    for (const fault of faultsOf(await runtime.show(id), events, facts)) totals.faults.push(`${id}: ${fault}`)
  }
  await runtime.close()
  return totals
}

function* faultsOf({ status, output }, events, facts) {
  if (output !== OUTPUT) yield `it is ${status}, with the output ${output}`

  const acts = (...names) => facts.filter(({ did }) => names.includes(did))
  for (const name of WRITES) if (acts(name).length !== 1) yield `${name} happened ${acts(name).length} times`
  const keys = new Set(acts('reserve').map(({ operation }) => operation))
  if (keys.size !== 1) yield `reserve was sent under ${keys.size} operation ids`

  for (const heard of facts.flatMap((fact) => fact.heard ?? [])) {
    const { seq, type, at } = events[heard.seq - 1] ?? {}
    if (!isDeepStrictEqual({ seq, type, at }, heard)) yield `the journal lost ${heard.type} at ${heard.seq}`
  }
  const restarts = events.filter(({ type }) => type === 'run.claimed').length - 1
  const redone = acts('ask', 'order', 'reserve').length - REPEATABLE
  if (redone > restarts) yield `${redone} steps were redone after ${restarts} restarts`

  for (const { type, name } of events) {
    if (type === 'pending.resolved' && name !== 'email') yield `a person had to settle ${name}`
  }
}

/** The totals of several lanes. */
export function sum(lanes) {
  const add = (a, b) => (Array.isArray(a) ? a.concat(b) : a + b)
  const keys = Object.keys(lanes[0])
  return Object.fromEntries(keys.map((key) => [key, lanes.map((totals) => totals[key]).reduce(add)]))
}
