import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { scriptedModel } from 'pawl-agent/testing'
import { expect } from 'vitest'
import { eventsOf, openRuntime } from '../support/runtime.ts'

/** An app whose first role, `main`, follows `script`. Each of `helpers` is a role with a script of its own. */
export function appOf(script, { role = {}, helpers = {}, ...rest } = {}) {
  const others = Object.entries(helpers).map(([name, { script, ...helper }]) => [
    name,
    { instructions: name, model: scriptedModel(script), ...helper },
  ])
  return {
    id: 'app',
    version: '1',
    model: scriptedModel(script),
    roles: {
      main: { instructions: 'main', delegates: Object.keys(helpers), ...role },
      ...Object.fromEntries(others),
    },
    ...rest,
  }
}

/** Runs an app as the run `r`, on a new store. */
export async function runOf(app, task = 'Do it.') {
  const runtime = await openRuntime()
  const result = await runtime.run(app, task, { id: 'r' })
  const events = (type = undefined) => eventsOf(runtime, 'r', type)
  return {
    runtime,
    result,
    events,
    show: () => runtime.show('r'),
    /** What each tool call gave the model, result or refusal. */
    told: async () => (await events('tool.finished')).map(({ outcome }) => outcome.value ?? outcome.message),
  }
}

/** One reply made of the calls of several. */
export const together = (...turns) => ({ calls: turns.flatMap(({ calls }) => calls) })

export const textOf = ({ content }) => content.map(({ text }) => text).join('')

/** Expects `act` to be refused by name, and to leave the run's journal as it was. */
export async function expectRefusal(runtime, id, code, act) {
  const before = await eventsOf(runtime, id)
  await expect(act()).rejects.toMatchObject({ code })
  expect(await eventsOf(runtime, id)).toEqual(before)
}

/** Starts a program that lies beside the tests. `ended` rejects unless it succeeds or is killed. */
export function startProcess(file, args, options = {}) {
  const child = spawn(process.execPath, [fileURLToPath(new URL(file, import.meta.url)), ...args], options)
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]).then(
    ([output, errors, [code, signal]]) => {
      if (code !== 0 && signal !== 'SIGKILL') throw new Error(`${file} failed.\n${output}${errors}`)
      return { lines: output.trim().split('\n'), killed: code !== 0 }
    },
  )
  return { child, ended }
}
