import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, it, onTestFinished } from 'vitest'
import { isProposal } from '../harness/world.ts'
import { call, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { processesWith } from '../workspace/support.ts'
import { appWith, use } from './support.ts'

const file = fileURLToPath(new URL('fixtures/server.mjs', import.meta.url))
const command = [process.execPath, file]
const patiently = { timeout: 30_000 }

describe('an MCP server', () => {
  it('lists its tools over several pages, under names that providers take', async () => {
    const { app } = await use({ command }, [])
    const names = app.model.requests[0].tools.map(({ name }) => name)
    expect(names).toHaveLength(9)
    const odd = names.find((name) => /^s_odd_name_here_\w{6}$/.test(name))
    expect((await use({ command, only: ['odd.name/here'] }, [call(odd), call('s_pid')])).results).toEqual([
      'odd',
      expect.stringContaining('There is no tool'),
    ])
  })

  it('tells the model of errors, and gives structured content even if it breaks its own schema', async () => {
    const { results } = await use({ command }, [call('s_fails'), call('s_refuses'), call('s_structured')])
    expect(results).toEqual([
      'Error: No such ticket.',
      expect.stringMatching(/^Error: .*Not today/),
      { count: 'three' },
    ])
  })

  it.each(['hangs', 'dies'])('leaves a write unknown when it %s, and is not asked twice', async (tool) => {
    const LOG = join(scratch(), 'log')
    const { pending, runtime, id } = await use(
      { command, env: { LOG }, tools: { hangs: { timeout: 1000 } } },
      [call(`s_${tool}`)],
    )
    expect(pending).toMatchObject([{ kind: 'outcome_unknown' }])
    await runtime.resume(id)
    expect(readFileSync(LOG, 'utf8').match(/tools\/call/g)).toHaveLength(1)
    if (tool === 'hangs')
      await expect.poll(() => readFileSync(LOG, 'utf8'), patiently).toContain('notifications/cancelled')
  })

  it.each(['fails', 'crashes'])('is not sent the same write again when it %s', async (tool) => {
    const turns = [1, 2, 1].map((ticket) => call(`s_${tool}`, { ticket }))
    const { results, pending } = await use({ command }, turns)
    expect(results).toHaveLength(2)
    expect(pending).toMatchObject([{ kind: 'outcome_unknown', input: { ticket: 1 } }])
  })

  it('has its schemas read as JSON Schema 2020-12', async () => {
    const { results } = await use({ command }, [call('s_pid', { at: [1] }), call('s_pid', { at: ['a'] })])
    expect(results).toEqual([expect.stringMatching(/^\d+$/), expect.stringContaining('must be number')])
  })

  it('gets SIGTERM before it is killed', async () => {
    const LOG = join(scratch(), 'log')
    await (await use({ command, env: { LOG, STUBBORN: '1' } }, [])).runtime.close()
    expect(readFileSync(LOG, 'utf8')).toContain('SIGTERM')
  })

  it('is started again after it dies', async () => {
    const { results } = await use({ command, effect: 'read' }, [call('s_pid'), call('s_dies'), call('s_pid')])
    expect(results).toEqual([
      expect.stringMatching(/^\d+$/),
      expect.stringContaining('gave no answer'),
      expect.stringMatching(/^\d+$/),
    ])
    expect(results[2]).not.toBe(results[0])
  })

  it.each([
    ['dies', 0],
    ['fails', 1],
  ])('that %s again and again starts %i cycles', async (tool, proposals) => {
    const calls = Array(4).fill(call(`s_${tool}`))
    const model = scriptedModel((request) => (isProposal(request) ? '' : (calls[request.step] ?? 'Done.')))
    const runtime = await openRuntime()
    await runtime.run(appWith({ command, effect: 'read' }, [], { model, improve: {} }), 'Work.')
    await runtime.close()
    expect(Math.min(model.requests.filter(isProposal).length, 1)).toBe(proposals)
  })

  it('may send 40 MB, and more than the limit is refused by name', async () => {
    const { results } = await use(
      { command, effect: 'read' },
      [40, 51, 130].map((megabytes) => call('s_large', { megabytes })),
    )
    expect(results).toEqual(
      [/^Artifact a1/, /limit of 50 MB/, /limit of 50 MB/].map((text) => expect.stringMatching(text)),
    )
  })

  it('blocks a run when its schema has changed', async () => {
    const [CHANGED, store] = [join(scratch(), 'changed'), await newStore()]
    const { id, app, pending, runtime } = await use(
      { command, env: { CHANGED }, approval: true },
      [call('s_pid')],
      { store },
    )
    await runtime.approve(id, pending[0].id)
    writeFileSync(CHANGED, '')
    const { status, error } = await (await openRuntime({ store })).resume(id, { app })
    expect([status, error.message]).toEqual([
      'blocked',
      expect.stringContaining('tools.s_pid.input.required was added'),
    ])
  })

  it('that fails to start says why, and is tried again', async () => {
    const broken = join(scratch(), 'broken')
    writeFileSync(broken, '')
    const app = appWith(
      {
        command: [
          'sh',
          '-c',
          `[ -e ${broken} ] && echo No licence >&2 && exit 1; exec "$@"`,
          'sh',
          ...command,
        ],
      },
      [],
    )
    const runtime = await openRuntime()
    await expect(runtime.run(app, 'Work.')).rejects.toMatchObject({
      code: 'mcp_unavailable',
      message: expect.stringContaining('No licence'),
    })
    rmSync(broken)
    expect((await runtime.run(app, 'Work.')).status).toBe('completed')
  })

  it.each([
    [{ command: ['no-such-program-here'] }, 'ENOENT'],
    [{ command, tools: { pdi: { approval: true } } }, 'has no tool "pdi"'],
    [{ command, url: 'http://127.0.0.1/' }, 'exactly one of'],
    [{ url: 'files' }, 'mcp.s.url'],
  ])('with a mistake in %o is refused', async (server, message) => {
    await expect(use(server, [])).rejects.toThrow(message)
  })
})

// https://github.com/modelcontextprotocol/typescript-sdk/issues/2023
describe('a stubborn server behind a wrapper', () => {
  const wrapped = (mark) => ({
    command: ['sh', '-c', '"$@"; true', 'sh', ...command, mark],
    env: { STUBBORN: '1' },
  })

  it('ends with the runtime', async () => {
    const mark = randomUUID()
    const { runtime } = await use(wrapped(mark), [call('s_pid')])
    expect(processesWith(mark)).toHaveLength(2)
    await runtime.close()
    await expect.poll(() => processesWith(mark), patiently).toEqual([])
  })

  it.each(['is killed', 'never closes its runtime'])('ends with a program that %s', async (ending) => {
    const mark = randomUUID()
    const program = `
      import { ApplicationRuntime } from 'pawl-agent'
      const { store, app } = JSON.parse(process.env.GIVEN)
      await ApplicationRuntime.open({ store, applications: [app] })
      console.log('open')
      process.stdin.resume()`
    const GIVEN = JSON.stringify({
      store: await newStore(),
      app: appWith(wrapped(mark), [], { model: undefined }),
    })
    const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
      env: { ...process.env, GIVEN },
      stdio: ['pipe', 'pipe', 'inherit'],
    })
    onTestFinished(() => child.kill('SIGKILL'))
    await once(child.stdout, 'data')
    expect(processesWith(mark)).toHaveLength(2)
    if (ending === 'is killed') child.kill('SIGKILL')
    else child.stdin.end()
    await expect.poll(() => processesWith(mark), patiently).toEqual([])
  })
})
