// The three ways to reach Pawl. Each lists what the product offers on it, and notes which of that was used.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { request } from 'node:http'
import { Writable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import * as exported from '../../dist/index.js'
import { serve } from '../../dist/server/index.js'

export const used = new Set()

/** These take no input that grows. They are timed as a part of every case. */
const DECLARATIONS = 'ApplicationRegistry ApplicationRuntime PawlError check defineApplication tool withFiles'

const { ApplicationRuntime } = exported
const settings = () => ({ model: process.env.PAWL_MODEL, baseUrl: process.env.PAWL_BASE_URL })

function succeeded(result) {
  assert.equal(result?.error, undefined)
  return result
}

/** Resolves once this process has nothing left to do. */
export async function idle() {
  for (let busy = true; busy; ) {
    const before = performance.eventLoopUtilization()
    await sleep(3)
    busy = performance.eventLoopUtilization(before).utilization > 0.5
  }
}

/** Every method of a runtime and of its harness, and every exported function, under one roof. */
async function library(app) {
  const open = (options) => ApplicationRuntime.open({ ...settings(), applications: [app], ...options })
  const runtime = await open()
  const methods = Object.getOwnPropertyNames(ApplicationRuntime.prototype).filter(
    (it) => it !== 'constructor',
  )
  const functions = [
    ['open', open],
    ...methods.map((name) => [name, runtime[name].bind(runtime)]),
    ...Object.entries(runtime.harness).map(([name, method]) => [`harness.${name}`, method]),
    ...Object.entries(exported).filter(([name]) => !DECLARATIONS.split(' ').includes(name)),
  ]
  const byName = new Map(functions)
  function call(name, ...given) {
    used.add(`library ${name}`)
    const result = byName.get(name)(...given)
    return result instanceof Promise ? result.then(succeeded) : result
  }
  return { call, offered: async () => [...byName.keys()], close: () => runtime.close() }
}

/** The command, run in this process so that its start hides nothing, on a terminal that keeps only its last rows. */
async function command() {
  const { dispatch } = await import(`${process.env.COMMAND}/program.js`)
  const { outputOf } = await import(`${process.env.COMMAND}/answer.js`)

  async function pawl(words, { isTTY = true, whileUp } = {}) {
    let [said, answered] = ['']
    const ready = new Promise((resolve) => (answered = resolve))
    const screen = () => {
      function write(chunk, _, done) {
        said = said.slice(-2000) + chunk
        answered()
        done()
      }
      return Object.assign(new Writable({ write, decodeStrings: false }), { isTTY, columns: 100 })
    }
    const host = { stdout: screen(), stderr: screen(), env: {} }
    const ended = dispatch(words.map(String), outputOf(host, words.includes('--json')))
    if (whileUp)
      await Promise.race([ready, ended])
        .then(whileUp)
        .finally(() => process.emit('SIGHUP'))
    await ended
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal)
    assert.equal(host.exitCode, 0, said)
    return said
  }

  function call(verb, ...rest) {
    used.add(`command ${verb}`)
    const whileUp = typeof rest.at(-1) === 'function' && rest.pop()
    return pawl([...verb.split(' '), ...rest], { whileUp })
  }

  async function offered(words = []) {
    const help = await pawl([...words, '--help'], { isTTY: false })
    const names = [...help.matchAll(/^ {2}([a-z]+)(?= [ <[])/gm)].map(([, name]) => name)
    const listed = /^Usage: .*\[command\]/.test(help) ? names.filter((name) => name !== 'help') : []
    const verbs = []
    for (const name of listed) verbs.push(...(await offered([...words, name])))
    return listed.length ? verbs : [words.join(' ')]
  }
  return { call, offered, close() {} }
}

let routes

/** The API, by the operations of its OpenAPI document. The client shares the process, and is counted too. */
async function endpoint(app) {
  const server = await serve({ ...settings(), applications: [app], port: 0, onError: assert.ifError })
  async function send(method, path, body) {
    const headers = { authorization: `Bearer ${server.token}` }
    const [response] = await once(request(server.origin + path, { method, headers }).end(body), 'response')
    const reply = await text(response)
    assert.equal(response.statusCode, 200, reply)
    return response.headers['content-type'].includes('json') ? succeeded(JSON.parse(reply)) : reply
  }

  routes ??= new Map(
    Object.entries((await send('GET', '/api/openapi.json')).paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => [
        operation.operationId,
        { path, method, ...operation },
      ]),
    ),
  )
  function call(name, { ...fields } = {}) {
    used.add(`endpoint ${name}`)
    let { path, method, parameters } = routes.get(name)
    const query = new URLSearchParams()
    for (const { name, in: place } of parameters.filter(({ name }) => name in fields)) {
      if (place === 'path') path = path.replace(`{${name}}`, fields[name])
      else query.set(name, fields[name])
      delete fields[name]
    }
    return send(method, `${path}?${query}`, method === 'post' ? JSON.stringify(fields) : undefined)
  }
  // A server begins by looking over the runs that wait.
  await idle()
  return { call, offered: async () => [...routes.keys()], close: () => server.close() }
}

export const surfaces = { library, command, endpoint }
