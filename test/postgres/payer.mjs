// An app whose effects leave lines in a file, which drops no duplicate.
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { defineApplication, postgresProjector, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import pg from 'pg'

/** Each effect that has happened, as `RUN TOOL`. */
export const effectsIn = (ledger) =>
  existsSync(ledger) ? readFileSync(ledger, 'utf8').split('\n').slice(0, -1) : []

export const VIEW = 'CREATE TABLE view (position SERIAL, run TEXT, seq INTEGER, type TEXT)'

/** `view` is a store in whose schema the table VIEW is. `thinking` and `acting` are in milliseconds. */
export function payer({ ledger, view, version = '1', thinking = 0, acting = 0, timeout = 60_000 }) {
  const act =
    (name) =>
    async (_, { runId }) => {
      await sleep(acting)
      appendFileSync(ledger, `${runId} ${name}\n`)
      await sleep(acting)
      return 'done'
    }
  const lookup = ({ runId }) => (effectsIn(ledger).includes(`${runId} charge`) ? 'done' : undefined)
  const turns = [
    { calls: [{ name: 'charge', input: {} }] },
    { calls: [{ name: 'email', input: {} }] },
    { text: `Paid by version ${version}.` },
  ]
  return defineApplication({
    id: 'payer',
    version,
    model: scriptedModel(
      turns.map((turn) => ({ ...turn, delay: thinking })),
      { record: false },
    ),
    roles: { main: { instructions: 'Charge, and send a receipt.', tools: ['charge', 'email'] } },
    tools: {
      charge: tool({ run: act('charge'), lookup, timeout }),
      email: tool({ run: act('email'), timeout }),
    },
    services: view && { projector: postgresProjector(poolOn(view), insertEvent) },
  })
}

export const insertEvent = ({ run, seq, type }, client) =>
  client.query('INSERT INTO view (run, seq, type) VALUES ($1, $2, $3)', [run, seq, type])

export function poolOn(store) {
  const options = `-c search_path=${new URL(store).searchParams.get('schema') ?? 'pawl'}`
  return new pg.Pool({ connectionString: store, options, max: 4, allowExitOnIdle: true }).on(
    'error',
    () => {},
  )
}
