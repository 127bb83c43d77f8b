import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { join, resolve } from 'node:path'
import { loadApplication } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, it, onTestFinished } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { filesIn, folderOf, resultsOf } from '../workspace/support.ts'
import { appWith, use } from './support.ts'

describe('server-filesystem', () => {
  it.each([
    [false, ['files_read_text_file', 'files_write_file', 'files_read_text_file']],
    [true, ['files_write_file']],
  ])('works from a YAML app, where trustHints: %s decides what is an effect', async (trustHints, effects) => {
    const folder = folderOf({
      'tickets/1.txt': 'The printer is on fire.',
      'app.yaml': `
        id: triage
        version: "1"
        roles:
          main: { instructions: Triage., tools: [files] }
        mcp:
          files: { command: [${resolve('node_modules/.bin/mcp-server-filesystem')}, ./tickets], trustHints: ${trustHints} }`,
    })
    const model = scriptedModel([
      call('files_read_text_file', { path: '1.txt' }),
      call('files_write_file', { path: '1.label', content: 'urgent' }),
      call('files_read_text_file', { path: join(folder, 'app.yaml') }),
      call('files_write_file', { path: 3 }),
      'Done.',
    ])
    const runtime = await openRuntime()
    const { id } = await runtime.run(await loadApplication(join(folder, 'app.yaml')), 'Go.', { model })
    expect(await resultsOf(runtime, id)).toEqual([
      'The printer is on fire.',
      expect.stringContaining('Successfully wrote'),
      expect.stringMatching(/^Error: .*Access denied/),
      expect.stringMatching(/^Error: The arguments are not valid/),
    ])
    expect(filesIn(folder)['tickets/1.label']).toBe('urgent')
    expect((await eventsOf(runtime, id, 'effect.started')).map(({ name }) => name)).toEqual(effects)
  })
})

async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

async function overHttp(port = undefined) {
  port ??= await freePort()
  const child = spawn('node_modules/.bin/mcp-server-everything', ['streamableHttp'], {
    env: { ...process.env, PORT: port },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const exited = once(child, 'exit')
  const kill = () => child.kill('SIGKILL') && exited
  onTestFinished(kill)
  await new Promise((resolve) =>
    child.stderr.on('data', (said) => String(said).includes('listening') && resolve(port)),
  )
  return { port, kill, server: { url: `http://127.0.0.1:${port}/mcp` } }
}

describe('server-everything', () => {
  it.each([
    ['stdio', async () => ({ command: ['mcp-server-everything'] })],
    ['HTTP', async () => (await overHttp()).server],
  ])('gives text, structure, resources and images, and times out, over %s', async (_, start) => {
    const slow = 'trigger-long-running-operation'
    const { status, results, app } = await use(
      { ...(await start()), tools: { [slow]: { effect: 'read', timeout: 300 } } },
      [
        call('s_get-sum', { a: 2, b: 3 }),
        call('s_get-structured-content', { location: 'Chicago' }),
        call('s_get-resource-links', { count: 1 }),
        call('s_get-resource-reference', { resourceType: 'Blob', resourceId: 2 }),
        call(`s_${slow}`, { duration: 600, steps: 1 }),
        call('s_get-tiny-image'),
      ],
    )
    expect(status).toBe('completed')
    expect(results.slice(0, 5)).toEqual(
      ['is 5', '"temperature"', 'demo://', 'base64 blob', 'timed out after 300 ms'].map((text) =>
        expect.stringContaining(text),
      ),
    )
    expect(app.model.requests.at(-1).prompt.at(-1).content).toContainEqual({
      type: 'file',
      mediaType: 'image/png',
      data: expect.stringMatching(/^iVBOR/),
    })
  })

  it('gets only the variables that it is given, and its secret stays out of the journal', async () => {
    const env = { MINE: 'a-secret-of-ours' }
    const { results, runtime, id } = await use(
      { command: ['mcp-server-everything'], env: { API_TOKEN: `\${MINE}` } },
      [call('s_get-env')],
      { env },
    )
    expect(JSON.parse(results[0]).API_TOKEN).toBe('[redacted]')
    expect(results[0]).not.toContain('VITEST')
    expect(JSON.stringify(await eventsOf(runtime, id))).not.toContain(env.MINE)
  })

  it('is dialled again after a restart, and a write that it dies in is unknown', async () => {
    const first = await overHttp()
    const runtime = await openRuntime()
    const app = appWith({ ...first.server, timeout: 600_000 }, [
      call('s_echo', { message: 'hello' }),
      call('s_trigger-long-running-operation', { duration: 600, steps: 1 }),
    ])
    await runtime.run(app, 'Work.', { id: 'run', detach: true })
    await first.kill()
    const second = await overHttp(first.port)
    const onEvent = ({ type, name }) =>
      type === 'effect.started' && name !== 's_echo' && setTimeout(second.kill, 2000)
    const { pending } = await runtime.resume('run', { onEvent })
    expect(await resultsOf(runtime, 'run')).toEqual(['Echo: hello'])
    expect(pending).toMatchObject([{ kind: 'outcome_unknown' }])
  })
})
