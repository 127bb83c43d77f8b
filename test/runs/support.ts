import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { scriptedModel } from 'pawl-agent/testing'
import { onTestFinished, vi } from 'vitest'

/** An app of one role, which has every tool and follows the script. */
export function appOf(script, tools = {}, rest = {}) {
  const roles = { main: { instructions: 'Do as asked.', tools: Object.keys(tools) } }
  return { id: 'shop', version: '1', model: scriptedModel(script), roles, tools, ...rest }
}

/** A scripted turn that calls several tools, each as a name or as `[name, input]`. */
export const calls = (...list) => ({
  calls: list.map((item) => (typeof item === 'string' ? { name: item } : { name: item[0], input: item[1] })),
})

/** The tool results in the last request that an app's model got. */
export const resultsSeen = ({ model }) =>
  model.requests
    .at(-1)
    .prompt.flatMap(({ role, content }) => (role === 'tool' ? content.map(({ output }) => output) : []))

/** Tool code that never returns, unless it is aborted. */
export const hang = (_, { signal }) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))

export const operationsOf = (run) => run.mock.calls.map(([, { operationId }]) => operationId)

export const until = (condition) => vi.waitUntil(condition, { timeout: 50_000, interval: 10 })

export const DAY = 86_400_000

/** The real clock, which a test can put forward. */
export function clock() {
  let ahead = 0
  return { now: () => Date.now() + ahead, skip: (milliseconds) => (ahead += milliseconds) }
}

/** Runs a task, and stops it once its tool has been called. */
export async function stopInside(run, runtime, app) {
  const { id, result } = runtime.start(app, 'Go')
  await until(() => run.mock.calls.length)
  await runtime.stop(id)
  return result
}

/** A loopback server whose every answer is the text that `handle` gives. */
export async function serve(handle) {
  const server = createServer(async (request, response) => {
    const { method, url } = request
    response.end(await handle({ method, url, body: await text(request) }))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}
