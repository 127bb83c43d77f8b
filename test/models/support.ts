import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { startModelServer } from 'pawl-agent/testing'
import { onTestFinished } from 'vitest'
import { type Message, userMessage } from '../../src/core/messages.ts'
import { type ResolveOptions, resolveModel } from '../../src/models/resolve.ts'
import type { Model, ModelProgress, ModelRequest, Reply } from '../../src/models/types.ts'

export const retry = { attempts: 3, baseDelay: 1 }
export const question = [
  { role: 'system', content: 'Be brief.' },
  userMessage('Weather in Oslo?'),
] as Message[]
export const tools: ModelRequest['tools'] = [
  {
    type: 'function',
    name: 'weather',
    inputSchema: { type: 'object', properties: { city: { type: 'string' } } },
  },
]

export function ask(model: Model, request: Partial<ModelRequest> = {}, progress: ModelProgress[] = []) {
  const { signal } = new AbortController()
  return model.ask({ prompt: question, tools, ...request }, signal, (event) => progress.push(event))
}

export function failureOf(pending: Promise<unknown>) {
  return pending.then(
    (value) => Promise.reject(new Error(`Expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  )
}

/** The history after a reply and its results, as a new process would read it from the journal. */
export function continued(prompt: Message[], { content }: Reply): Message[] {
  const results = content
    .filter((part) => part.type === 'tool-call')
    .map(({ toolCallId, toolName }) => ({
      type: 'tool-result',
      toolCallId,
      toolName,
      output: { type: 'text', value: 'Dry' },
    }))
  const next = results.length ? { role: 'tool', content: results } : userMessage('Go on.')
  return JSON.parse(JSON.stringify([...prompt, { role: 'assistant', content }, next]))
}

/** A model on the scripted OpenAI-compatible server. */
export async function served(
  script: Parameters<typeof startModelServer>[0],
  options: Partial<ResolveOptions> = {},
) {
  const server = await startModelServer(script)
  onTestFinished(server.close)
  const model = await resolveModel('small', { baseUrl: server.url, env: {}, retry, ...options })
  return { model, server }
}

export function sse(events: object[]) {
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
  return { status: 200, headers: { 'content-type': 'text/event-stream' }, body }
}

export function chunk(delta: object, finish_reason: string | null = null) {
  return { id: 'c', created: 1, model: 'm', choices: [{ index: 0, delta, finish_reason }] }
}

export const KEY = 'pawl-test-secret-0f3a9c'

/** A named model whose real provider package talks to a server that gives these responses, the last ever after. */
export async function provided(
  name: string,
  responses: { status: number; headers?: object; body: unknown }[],
) {
  const requests = []
  const server = createServer(async (request, response) => {
    const { status, headers, body } = responses[requests.length] ?? responses.at(-1)
    requests.push({ headers: request.headers, body: await json(request) })
    response.writeHead(status, { ...headers }).end(typeof body === 'string' ? body : JSON.stringify(body))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const prefix = name.split('/')[0].toUpperCase().replace('GOOGLE', 'GOOGLE_GENERATIVE_AI')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const env = { [`${prefix}_API_KEY`]: KEY, [`${prefix}_BASE_URL`]: url }
  return { model: await resolveModel(name, { env, retry }), requests }
}
