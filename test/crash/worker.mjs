// The process that the crash tests kill. It first finishes whatever run the last one left, and then:
//   finish    exits
//   forever   starts one run after another
//   a number  starts one run, and kills itself at that fault point, counting from 1
import { appendFileSync, readFileSync, writeSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { ApplicationRuntime } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'

const [store, world, life, plan] = process.argv.slice(2)
let current

const note = (fact) => appendFileSync(`${world}/${current}`, `${JSON.stringify(fact)}\n`)
const landed = (name, operation) =>
  readFileSync(`${world}/${current}`, 'utf8').includes(JSON.stringify({ did: name, operation }))

/** An act on the world, with a moment on each side of it in which to die. */
const act = (name, options) => ({
  async run(_, { operationId }) {
    await sleep(1)
    note({ did: name, operation: operationId })
    await sleep(1)
    return `${name} done`
  },
  ...options,
})
const lookup = (name) => (attempt) => (landed(name, attempt.operationId) ? `${name} done` : undefined)

const REPLIES = [['order'], ['reserve'], ['refund', 'email']]
const app = {
  id: 'refunds',
  version: '1',
  model: scriptedModel(({ step, prompt }) => {
    note({ did: 'ask' })
    if (REPLIES[step]) return { calls: REPLIES[step].map((name) => ({ name })) }
    const results = prompt.flatMap(({ role, content }) => (role === 'tool' ? content : []))
    return results.map(({ output }) => output.value).join(', ')
  }),
  roles: { main: { instructions: 'Refund the order.', tools: REPLIES.flat() } },
  tools: {
    order: act('order', { effect: 'read' }),
    reserve: act('reserve', { effect: 'idempotent' }),
    refund: act('refund', { lookup: lookup('refund') }),
    email: act('email'),
  },
  checks: [{ id: 'refunded', match: 'refund done' }],
  adopt: act('adopt', { lookup: lookup('adopt') }),
}

let pointsLeft = Number.POSITIVE_INFINITY
const runtime = await ApplicationRuntime.open({
  store,
  applications: [app],
  // Each life is an hour after the last, so no deadline has to be waited for.
  now: () => Date.now() + life * 3_600_000,
  onFaultPoint(point) {
    // A dot for each point shows the driver how far we are.
    writeSync(1, '.')
    if (--pointsLeft > 0) return
    note({ diedAt: point })
    process.kill(process.pid, 'SIGKILL')
  },
})

async function complete(id) {
  current = id
  const onEvent = ({ seq, type, at }) => seq && note({ heard: { seq, type, at } })
  for (;;) {
    const { status, pending, error } = await runtime.run(app, 'Order 7', { id, onEvent })
    if (status === 'completed') return
    if (status !== 'waiting') throw new Error(`${id} is ${status}: ${error?.message}`)
    // A person looks, and says what they found.
    const [{ id: item, name, operationId }] = pending
    await runtime.settle(id, item, { done: landed(name, operationId), result: `${name} done` })
  }
}

const [last] = await runtime.list({ limit: 1 })
if (last) await complete(last.id)
if (plan === 'forever') for (let count = 0; ; count++) await complete(`${life}.${count}`)
if (plan !== 'finish') {
  pointsLeft = Number(plan)
  await complete(life)
}
await runtime.close()
