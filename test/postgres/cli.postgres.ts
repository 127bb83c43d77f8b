import { expect, test } from 'vitest'
import { project, scriptedApp } from '../cli/pawl.ts'
import { newStore } from '../support/store.ts'
import { eventually } from './support.ts'

test('runs from the command line and from a server in front are done by `pawl worker`', async () => {
  const env = { PAWL_STORE: await newStore(), PAWL_TOKEN: 'a-token-for-this-test' }
  const { pawl, start } = project({ 'app.mjs': scriptedApp(['Hello.']) }, env)
  const worker = start('worker', 'app.mjs', '--concurrency', '2')
  const server = start('serve', 'app.mjs', '--queue-only', '--port', '0')

  const detached = await pawl('run', 'app.mjs', 'Greet', '--id', 'typed', '--detach', '--json')
  expect(detached).toMatchObject({ exit: 0, json: { status: 'queued' } })
  await server.until('http://')
  const api = async (path, init = {}) => {
    const headers = { authorization: `Bearer ${env.PAWL_TOKEN}`, 'content-type': 'application/json' }
    return (await fetch(new URL(`/api/${path}`, server.heard.stdout), { headers, ...init })).json()
  }
  await api('runs', { method: 'POST', body: JSON.stringify({ id: 'posted', task: 'Greet' }) })
  for (const id of ['typed', 'posted'])
    await eventually(() => api(`runs/${id}`)).toMatchObject({ output: 'Hello.' })

  const { json: events } = await pawl('events', 'posted', '--json')
  expect(events.find(({ type }) => type === 'run.claimed').owner).toContain(`:${worker.child.pid}:`)
  worker.child.kill('SIGTERM')
  const ended = await worker.ended
  expect(ended.exit).toBe(0)
  expect(JSON.stringify([detached, ended, server.heard])).not.toContain(
    `:${new URL(env.PAWL_STORE).password}@`,
  )
})
