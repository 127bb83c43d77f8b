import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, it, onTestFinished } from 'vitest'
import { call, openRuntime } from '../support/runtime.ts'
import { resultsOf } from '../workspace/support.ts'
import { appWith, use } from './support.ts'

/** A server of one tool, `work`. Each call that it takes is left to `onCall`, with its stream open. */
async function serve(onCall) {
  const state = { session: 0, opened: 0, taken: [] }
  const http = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end()
    const { id, method, params } = await json(request)
    const stream = () =>
      response.writeHead(200, { 'content-type': 'text/event-stream', 'mcp-session-id': state.session })
    const event = (result) => `data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`
    if (method === 'initialize') {
      state.session = ++state.opened
      const { protocolVersion } = params
      const serverInfo = { name: 'fixture', version: '1' }
      return stream().end(event({ protocolVersion, capabilities: { tools: {} }, serverInfo }))
    }
    const session = request.headers['mcp-session-id']
    if (session !== String(state.session)) return response.writeHead(session ? 404 : 400).end()
    if (id === undefined) return response.writeHead(202).end()
    if (method === 'tools/list') {
      return stream().end(event({ tools: [{ name: 'work', inputSchema: { type: 'object' } }] }))
    }
    const { job } = params.arguments
    state.taken.push(job)
    stream().write(': open\n\n', () =>
      onCall({
        job,
        response,
        answer: () => response.end(event({ content: [{ type: 'text', text: job }] })),
      }),
    )
  })
  await once(http.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => http.close().closeAllConnections())
  return { state, server: { url: `http://127.0.0.1:${http.address().port}/`, timeout: 600_000 } }
}

describe('an MCP server over HTTP', () => {
  it.each(['end', 'destroy'])(
    'leaves a write unknown as soon as its stream meets an early %s',
    async (how) => {
      const { server, state } = await serve(({ response }) => response[how]())
      const { pending } = await use(server, [call('s_work', { job: 'a' })])
      expect([pending, state.taken]).toMatchObject([[{ kind: 'outcome_unknown' }], ['a']])
    },
  )

  it('that loses its session is dialled once for all calls, and one in flight keeps its answer', async () => {
    let answerSlow
    const { server, state } = await serve(({ job, answer }) => {
      if (job === 'slow') answerSlow = answer
      else answer()
    })
    const runtime = await openRuntime()
    const app = appWith(server, [], {
      model: scriptedModel(({ step, prompt }) =>
        step ? 'Done.' : call('s_work', { job: prompt.at(-1).content[0].text }),
      ),
    })
    const work = async (job) => resultsOf(runtime, (await runtime.run(app, job)).id)

    const slow = work('slow')
    await expect.poll(() => answerSlow, { timeout: 30_000 }).toBeDefined()
    state.session = 0
    const jobs = ['a', 'b', 'c', 'd']
    expect((await Promise.all(jobs.map(work))).flat()).toEqual(jobs)
    answerSlow()
    expect(await slow).toEqual(['slow'])
    expect([state.opened, state.taken.sort()]).toEqual([2, [...jobs, 'slow']])
  })
})
