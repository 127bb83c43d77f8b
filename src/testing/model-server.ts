import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { messageOf, PawlError } from '../core/errors.ts'
import { sha256 } from '../core/hash.ts'
import { type ChatBody, eventsOf, promptOf, toolsOf } from './chat-protocol.ts'
import {
  pause,
  promptReader,
  replyOf,
  type Script,
  type ScriptedReply,
  type ScriptedRequest,
  type Turn,
  turnOf,
} from './script.ts'

/** An HTTP response to send in place of a reply. A string body is sent as it is, and any other as JSON. */
export interface HttpFault {
  status: number
  headers?: Record<string, string>
  body?: unknown
}

/** A reply with no final event: the response ends cleanly (`true`), breaks off, or stays open. */
export interface CutReply extends ScriptedReply {
  cut: true | 'reset' | 'hang'
}

type Attempt = Turn | HttpFault | CutReply

/** An array gives each attempt at one turn its own answer. Its last entry serves all later attempts. */
export type ServerTurn = Attempt | Attempt[]

export interface ServerRequest extends ScriptedRequest {
  /** How many times this same request came before. */
  attempt: number
  headers: IncomingHttpHeaders
  body: ChatBody
}

export interface ModelServer {
  /** The base URL, ending in `/v1`. */
  url: string
  requests: ServerRequest[]
  close(): Promise<void>
}

/** Starts an OpenAI-compatible server on a free port of 127.0.0.1. */
export async function startModelServer(script: Script<ServerTurn, ServerRequest>): Promise<ModelServer> {
  const requests: ServerRequest[] = []
  const attempts = new Map<string, number>()

  async function receive(incoming: IncomingMessage): Promise<ServerRequest> {
    const source = await text(incoming)
    const body: ChatBody = JSON.parse(source)
    if (!body.stream) throw new PawlError('model_rejected', 'This server only streams.')
    const key = sha256(source)
    const attempt = attempts.get(key) ?? 0
    attempts.set(key, attempt + 1)
    return { ...promptReader()(promptOf(body), toolsOf(body)), attempt, headers: incoming.headers, body }
  }

  const server = createServer(async (incoming, response) => {
    const route = `${incoming.method} ${incoming.url}`
    if (route === 'GET /v1/models') {
      return send(response, {
        status: 200,
        body: { object: 'list', data: [{ id: 'script', object: 'model' }] },
      })
    }
    if (route !== 'POST /v1/chat/completions') return send(response, failure(404, `There is no ${route}.`))
    try {
      const request = await receive(incoming)
      requests.push(request)
      await answer(response, await turnOf(script, request), request)
    } catch (error) {
      // A bad request or a spent script: neither is worth a retry.
      send(response, failure(400, messageOf(error)))
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  }
}

async function answer(response: ServerResponse, given: ServerTurn, request: ServerRequest): Promise<void> {
  const chosen = Array.isArray(given) ? (given[request.attempt] ?? given.at(-1) ?? '') : given
  const turn = typeof chosen === 'string' ? { text: chosen } : chosen
  if (turn instanceof Error) return send(response, failure(500, turn.message))
  if ('status' in turn) return send(response, { ...failure(turn.status, 'Scripted failure.'), ...turn })

  if (turn.delay) {
    const hungUp = new AbortController()
    response.once('close', () => hungUp.abort())
    await pause(turn.delay, hungUp.signal)
  }
  const { body, ending } = eventsOf(replyOf(turn, request.step), request.body)
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  if (!('cut' in turn) || !turn.cut) response.end(body + ending)
  else if (turn.cut === 'hang') response.write(body)
  else if (turn.cut === 'reset') response.write(body, () => response.destroy())
  else response.end(body)
}

function failure(status: number, message: string): HttpFault {
  return { status, body: { error: { message } } }
}

function send(response: ServerResponse, { status, headers, body }: HttpFault): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers })
  response.end(typeof body === 'string' ? body : JSON.stringify(body))
}
