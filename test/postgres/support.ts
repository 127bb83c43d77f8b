import { execFile, fork } from 'node:child_process'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { startWorker } from 'pawl-agent/worker'
import { expect, onTestFinished } from 'vitest'
import { openRuntime, scratch } from '../support/runtime.ts'
import { newStore, sql } from '../support/store.ts'

if (!process.env.PAWL_TEST_POSTGRES) throw new Error('These tests need PAWL_TEST_POSTGRES. Run .ci/postgres.')

export const eventually = (probe, timeout = 45_000) => expect.poll(probe, { timeout, interval: 100 })

export const statusOf = (runtime, id) => eventually(async () => (await runtime.show(id)).status)

/** A store, a runtime on it that only gives orders, and a ledger for the payer. */
export async function setUp(location = undefined) {
  const store = location ?? (await newStore())
  return { store, runtime: await openRuntime({ store }), ledger: join(scratch(), 'ledger') }
}

/** A worker in this process. `failures` holds what it has reported. */
export async function localWorker(options) {
  const failures = []
  const worker = await startWorker({ onError: (failure) => failures.push(failure), ...options })
  onTestFinished(() => worker.abort().catch(() => {}))
  return { ...worker, failures }
}

/** A worker for the payer in a process of its own. */
export async function spawnWorker(options) {
  const child = fork(join(import.meta.dirname, 'worker.mjs'), [JSON.stringify(options)], { execArgv: [] })
  const exited = once(child, 'exit')
  const end = (signal) => child.kill(signal) && exited
  onTestFinished(() => end('SIGKILL'))
  const heard = (field) =>
    new Promise((resolve) => child.on('message', (message) => field in message && resolve(message[field])))
  const name = await heard('name')
  return {
    name,
    exited,
    frozen: heard('frozen'),
    kill: () => end('SIGKILL'),
    terminate: () => end('SIGTERM'),
    freezeAt: (point) => child.send(point) && heard('armed'),
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    /** Its pid then tells the others nothing. */
    moveToAnotherMachine: () => sql(options.store, "UPDATE owners SET place = 'far' WHERE name = $1", [name]),
  }
}

/** A server that this test may stop. */
export async function privateCluster() {
  const folder = scratch()
  const script = join(import.meta.dirname, '../../scripts/postgres.sh')
  const control = (verb) => promisify(execFile)(script, [verb, folder])
  const url = (await control('create')).stdout.trim()
  onTestFinished(() => control('crash').catch(() => {}))
  return { url, control }
}

/**
 * A way to a store through this process. `fault` is for the next connection that sends the text `at`:
 * `request` drops the connection before that arrives, `reply` drops it once the server has answered, `stall`
 * sends all but the last byte and falls silent, and `delay` holds the answer back until `until` resolves.
 */
export async function faultyLink(store) {
  const target = new URL(store)
  const sockets = new Set()
  let armed
  let isCut = false

  const server = createServer((client) => {
    if (isCut) return client.destroy()
    const upstream = connect(Number(target.port || 5432), target.hostname)
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket.on('error', () => {}).on('close', () => other.destroy()))
    }
    let struck
    client.on('data', (bytes) => {
      if (armed && bytes.includes(armed.at)) [struck, armed] = [armed, undefined]
      if (struck?.kind === 'request') client.destroy()
      else upstream.write(struck?.kind === 'stall' ? bytes.subarray(0, -1) : bytes)
      if (struck?.kind === 'request' || struck?.kind === 'stall') struck.done()
    })
    upstream.on('data', async (bytes) => {
      struck?.done()
      if (struck?.kind === 'reply') return client.destroy()
      await struck?.until
      client.write(bytes)
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  const url = new URL(store)
  url.host = `127.0.0.1:${server.address().port}`
  return {
    url: url.href,
    /** Closes every connection, and each new one until `mend`. */
    cut() {
      isCut = true
      for (const socket of sockets) socket.destroy()
    },
    mend: () => (isCut = false),
    fault: (kind, at, until = undefined) =>
      new Promise((done) => {
        armed = { kind, at, until, done }
      }),
  }
}
