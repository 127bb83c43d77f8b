import { createHash } from 'node:crypto'
import { defineApplication } from 'pawl-agent'
import { startModelServer } from 'pawl-agent/testing'
import { onTestFinished } from 'vitest'
import { openRuntime } from '../support/runtime.ts'

export const persona = (content) => ({ component: 'system-prompt', operation: 'set-persona-suffix', content })
export const GOOD = persona('Carry the ones when you add.')
export const IDLE = persona('Be a friendly colleague.')

export const sums = (count, from = 0) =>
  Array.from({ length: count }, (_, at) => ({
    input: `Add ${from + at} and 7000`,
    expected: `${from + at + 7000}`,
  }))

export const firstText = ({ prompt }) => prompt.find(({ role }) => role === 'user').content[0].text
export const isProposal = ({ system }) => system.startsWith('You improve')
const luck = (text) => createHash('sha256').update(text).digest()[0] / 256

/** A noisy adder, right on a third of tasks, and on nearly all once it is told to carry. */
export function adder(request) {
  if (isProposal(request)) return JSON.stringify({ edits: [IDLE, GOOD] })
  const task = firstText(request)
  const right = luck(request.system + task) < (request.system.includes('Carry') ? 0.95 : 0.33)
  return right ? `${Number(/\d+/.exec(task)) + 7000}` : 'No idea.'
}

export const addingApp = (changes = {}) =>
  defineApplication({ id: 'adder', version: '1', roles: { main: { instructions: 'Add.' } }, ...changes })

/** A runtime whose model is over HTTP, so that its reports are `real`. */
export async function overHttp(script = adder, options = {}) {
  const server = await startModelServer(script)
  onTestFinished(() => server.close())
  const settings = { model: 'stand-in', baseUrl: server.url, retry: { attempts: 1 }, ...options }
  return { server, settings, runtime: await openRuntime(settings) }
}
