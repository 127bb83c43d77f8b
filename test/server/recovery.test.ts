import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { tool } from 'pawl-agent'
import { expect, onTestFinished, test } from 'vitest'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { REFUND, shop, simpleApp } from './apps.ts'
import { clientOf, eventually, gate, openServer } from './server.ts'

/** It pays, and then hangs in a read until the file `go` exists. */
const APP = `
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { scriptedModel } from 'pawl-agent/testing'
export default {
  id: 'payer',
  version: '1',
  model: scriptedModel([{ calls: [{ name: 'pay' }] }, { calls: [{ name: 'look' }] }, 'Done.']),
  roles: { main: { instructions: 'Pay.', tools: ['pay', 'look'] } },
  tools: {
    pay: { run: () => appendFileSync('paid', 'x') },
    look: { effect: 'read', run: () => existsSync('go') || new Promise(() => writeFileSync('hung', '')) },
  },
}`

test('pawl serve, killed in a run, finishes it at its next start and pays once', async () => {
  const [cwd, store] = [scratch(), await newStore()]
  writeFileSync(join(cwd, 'app.mjs'), APP)
  async function start() {
    const main = join(import.meta.dirname, '../../dist/cli/main.js')
    const child = spawn(process.execPath, [main, 'serve', 'app.mjs', '--port', '0', '--store', store], {
      cwd,
    })
    onTestFinished(() => void child.kill('SIGKILL'))
    const url = new URL((await once(createInterface(child.stdout), 'line'))[0].match(/http\S+/)[0])
    return { child, ...clientOf({ origin: url.origin, token: url.searchParams.get('token') }) }
  }

  const first = await start()
  await first.post('runs', { id: 'one', task: 'Pay' })
  await eventually(() => expect(existsSync(join(cwd, 'hung'))).toBe(true))
  first.child.kill('SIGKILL')
  await once(first.child, 'exit')

  writeFileSync(join(cwd, 'go'), '')
  const second = await start()
  await second.until('one', 'completed')
  expect(readFileSync(join(cwd, 'paid'), 'utf8')).toBe('x')
  second.child.kill('SIGTERM')
  expect(await once(second.child, 'exit')).toEqual([0, null])
})

test('a close lets the effect in flight land, and the next start goes on, but not with a stopped run', async () => {
  const [begun, allowed] = [gate(), gate()]
  const paid = []
  const pay = tool({
    run: () =>
      Promise.resolve(begun.open())
        .then(() => allowed.opened)
        .then(() => paid.push(1)),
  })
  const app = simpleApp([call('pay'), 'Done.'], { tools: { pay } })
  const first = await openServer({ applications: [app], concurrency: 1 })
  for (const id of ['one', 'stopped']) await first.post('runs', { id, task: 'Pay' })
  await begun.opened
  await first.post('runs/stopped/stop')
  const closed = first.close()
  allowed.open()
  await closed
  expect((await (await openRuntime({ store: first.store })).show('one')).status).toBe('queued')

  const second = await openServer({ applications: [app], store: first.store })
  await second.until('one', 'completed')
  expect((await second.get('runs/stopped')).status).toBe('stopped')
  expect(paid).toEqual([1])
})

test('it takes a run that another process queued, and goes on once that approves', async () => {
  const { app, paid } = shop()
  const { store, until } = await openServer({ applications: [app] })
  const runtime = await openRuntime({ store })
  await runtime.run(app, 'Go', { id: 'one', detach: true })
  await runtime.approve('one', (await until('one', 'waiting')).pending[0].id)
  await until('one', 'completed')
  expect(paid).toEqual([REFUND])
})

test('an approval that expires is denied, with nobody there', async () => {
  const { app, paid } = shop({ approvalTimeout: 1500 })
  const { post, until } = await openServer({ applications: [app] })
  await post('runs', { id: 'one', task: 'Go' })
  await until('one', 'completed')
  expect(paid).toEqual([])
})

test('with queueOnly, each step is left to another process', async () => {
  const { app, paid } = shop()
  const { store, post } = await openServer({ applications: [app], queueOnly: true })
  const events = []
  const worker = await openRuntime({ store, applications: [app] })
  const work = () => worker.resume('one', { onEvent: ({ type }) => events.push(type) })

  expect((await post('runs', { id: 'one', task: 'Go' })).status).toBe('queued')
  const { pending } = await work()
  expect((await post(`runs/one/pending/${pending[0].id}/approve`)).status).toBe('queued')
  expect((await work()).status).toBe('completed')
  expect(events.filter((type) => type === 'model.replied')).toHaveLength(2)
  expect(paid).toEqual([REFUND])
})
