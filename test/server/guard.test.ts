import { writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { loadApplication } from 'pawl-agent'
import { serve } from 'pawl-agent/server'
import { expect, test } from 'vitest'
import { openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { simpleApp } from './apps.ts'
import { openServer } from './server.ts'

/** Unlike `fetch`, this sends the path and the Host header as they are given. */
const statusOf = ({ origin }, path, headers = {}, method = 'GET') =>
  new Promise((resolve, reject) => {
    request(origin, { path, method, headers }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end()
  })

test('every route needs the token', async () => {
  const server = await openServer()
  const { paths } = await server.get('openapi.json')
  for (const [path, methods] of Object.entries({ ...paths, '/api/openapi.json': { get: {} } })) {
    for (const method of Object.keys(methods)) {
      expect([path, await statusOf(server, path.replace(/[{}]/g, ''), {}, method)]).toEqual([path, 401])
    }
  }
  for (const authorization of ['Bearer', 'Bearer wrong', `Bearer ${server.token}x`, server.token]) {
    expect(await statusOf(server, '/api/runs', { authorization })).toBe(401)
  }
  expect(await statusOf(server, `/api/runs?token=${server.token}`)).toBe(401)
})

test('by default it is on loopback, with a token of its own, which PAWL_TOKEN sets', async () => {
  const [one, two] = [await openServer({ env: {} }), await openServer({ env: { PAWL_TOKEN: '' } })]
  expect(one.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=\w{48}$/)
  expect(two.token).toHaveLength(48)
  expect(two.token).not.toBe(one.token)
  const set = await openServer({ env: { PAWL_TOKEN: 'my&token' } })
  expect(new URL(set.url).searchParams.get('token')).toBe('my&token')
  expect(await set.get('runs')).toEqual([])
  await expect(openServer({ token: '' })).rejects.toMatchObject({ code: 'invalid_argument' })
})

test('a foreign Host or Origin is refused, even with the token', async () => {
  const server = await openServer({ origins: ['https://pawl.example'] })
  const { port } = new URL(server.origin)
  const status = (headers, path = '/api/runs') =>
    statusOf(server, path, { authorization: `Bearer ${server.token}`, ...headers })

  for (const host of ['other.example', `other.example:${port}`, `localhost.other.example:${port}`]) {
    expect([await status({ host }), await status({ host }, '/')]).toEqual([403, 403])
  }
  for (const origin of ['https://other.example', 'null', 'http://127.0.0.1:1', 'http://pawl.example']) {
    expect(await status({ origin })).toBe(403)
  }
  expect(await status({ origin: server.origin })).toBe(200)
  expect(await status({ host: 'localhost:9000', origin: 'http://localhost:9000' })).toBe(200)
  expect(await status({ host: 'pawl.example', origin: 'https://pawl.example' })).toBe(200)
})

test('a body that is too large, too deep or not JSON is refused', async () => {
  const { send, get } = await openServer({ applications: [simpleApp([])] })
  const codeOf = async (body) => {
    const response = await send('runs', { method: 'POST', body })
    return [response.status, (await response.json()).error.code]
  }
  expect(await codeOf('{"task":')).toEqual([400, 'invalid_argument'])
  expect(await codeOf(`${'['.repeat(200)}${']'.repeat(200)}`)).toEqual([400, 'too_deep'])
  expect(await codeOf(' '.repeat(13 * 1024 * 1024))).toEqual([413, 'too_large'])
  expect(await codeOf(Buffer.from('{"task":"Café"}', 'latin1'))).toEqual([400, 'invalid_argument'])
  expect(await get('runs')).toEqual([])
})

test('a request need not state its length, as a stream and `curl -X POST` do not', async () => {
  const { send, origin, token } = await openServer({ applications: [simpleApp(['Hello'])] })
  const streamed = (json) =>
    send('runs?wait=true', { method: 'POST', body: new Blob([json]).stream(), duplex: 'half' })
  expect(await (await streamed('{"id":"r","task":"Hi"}')).json()).toMatchObject({ output: 'Hello' })

  const socket = connect(Number(new URL(origin).port), '127.0.0.1')
  socket.write(
    `POST /api/runs/r/stop HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\nConnection: close\r\n\r\n`,
  )
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200/)
  expect((await streamed(' '.repeat(13 * 1024 * 1024))).status).toBe(413)
})

test('the page has a strict policy, and no other file is served', async () => {
  const server = await openServer()
  const page = await fetch(server.url)
  expect(await page.text()).toContain('<title>Pawl</title>')
  expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none'; script-src 'self';/)
  expect(page.headers.get('referrer-policy')).toBe('no-referrer')
  for (const path of ['/../index.js', '/%2e%2e/index.js', '/..%2findex.js']) {
    expect(await statusOf(server, path)).toBeOneOf([400, 404])
  }
})

test('it runs only the apps that it was started with', async () => {
  const file = join(scratch(), 'app.yaml')
  writeFileSync(
    file,
    'id: other\nversion: "1"\nmodel: { script: [Hi] }\nroles: { main: { instructions: Help. } }',
  )
  const store = await newStore()
  await (await openRuntime({ store })).run(await loadApplication(file), 'Go', { id: 'theirs', detach: true })

  const { call, post } = await openServer({
    store,
    applications: [simpleApp([])],
    loadAppFiles: loadApplication,
  })
  expect((await call('POST', 'runs', { app: file, task: 'Go' })).status).toBe(404)
  expect(await post('runs/theirs/resume')).toMatchObject({
    status: 'blocked',
    error: { code: 'app_missing' },
  })
})

test('a port in use is named', async () => {
  const { origin, store } = await openServer()
  const { port } = new URL(origin)
  await expect(serve({ store, port: Number(port) })).rejects.toMatchObject({
    code: 'port_unavailable',
    message: expect.stringContaining(port),
  })
})
