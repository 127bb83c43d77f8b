import { readdirSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { ApplicationRuntime } from 'pawl-agent'
import { SCENARIOS } from './scenarios.mjs'
import { worldIn } from './world.mjs'

/** Holds every run of a store against what the world saw of it. Gives a row for each. */
export async function audit(store, folder) {
  const runtime = await ApplicationRuntime.open({ store })
  const rows = []
  for (const id of readdirSync(folder)) {
    const run = await runtime.show(id)
    const events = []
    for await (const event of runtime.events(id)) events.push(event)
    const count = (type) => events.filter((event) => event.type === type).length

    const deaths = count('run.claimed') - count('run.waiting') - count('run.completed')
    const faults = [...faultsOf(run, events, worldIn(folder).facts(id), deaths)]
    rows.push({
      app: run.app.id,
      deaths,
      lookedUp: count('effect.found'),
      settled: events.filter(({ kind }) => kind === 'outcome_unknown').length,
      types: new Set(events.map(({ type }) => type)),
      faults: faults.map((fault) => `${id}: ${fault}`),
    })
  }
  await runtime.close()
  return rows
}

export const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0)

function* faultsOf({ app, status, output, usage }, events, facts, deaths) {
  const { output: expected, writes = [], keyed = [], width = 1 } = SCENARIOS[app.id]
  if (output !== expected) yield `it is ${status}, with the output ${output}`

  const acts = facts.filter(({ did }) => did)
  const idsOf = (name) => acts.filter(({ did }) => did === name).map(({ operation }) => operation)
  for (const name of writes)
    if (idsOf(name).length !== 1) yield `${name} happened ${idsOf(name).length} times`
  for (const name of keyed) if (new Set(idsOf(name)).size !== 1) yield `${name} was sent under ${idsOf(name)}`
  for (const { did } of acts) if (![...writes, ...keyed, 'order'].includes(did)) yield `${did} was never due`

  for (const { heard, decided } of facts) {
    const { seq, type, at } = events[heard?.seq - 1] ?? {}
    if (heard && !isDeepStrictEqual({ seq, type, at }, heard)) yield `it lost ${heard.type} at ${heard.seq}`
    if (decided && !events.some(({ pending }) => pending === decided)) yield `it lost the decision ${decided}`
  }

  const askedAgain = Math.max(0, facts.filter(({ asked }) => asked).length - usage.modelCalls)
  const redone = askedAgain + acts.length - new Set(acts.map(({ did }) => did)).size
  if (redone > deaths * width) yield `${redone} steps were redone after ${deaths} deaths`

  const { tools, adopt } = events[0].snapshot.declaration
  for (const { name, decision } of events) {
    if (decision !== 'done' && decision !== 'not_done') continue
    const { effect, lookup, command } = tools[name] ?? adopt
    if (effect !== 'write' || (lookup && !command)) yield `a person had to settle ${name}`
  }
}
