import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { prose } from './text.mjs'

/** A token is about four characters. */
const tokensOf = (whole: string) => whole.match(/.{1,4}/gsu) ?? []

function chatEvents(kind: string, said: string): unknown[] {
  const choice = (delta: object, finish_reason: string | null = null) => ({
    id: 'chatcmpl-1',
    object: 'chat.completion.chunk',
    model: 'wide',
    choices: [{ index: 0, delta, finish_reason }],
  })
  if (kind === 'text') return [...tokensOf(said).map((content) => choice({ content })), choice({}, 'stop')]
  const call = (fields: object) => choice({ tool_calls: [{ index: 0, ...fields }] })
  return [
    call({ id: 'call_1', type: 'function', function: { name: 'post', arguments: '' } }),
    ...tokensOf(JSON.stringify({ text: said })).map((part) => call({ function: { arguments: part } })),
    choice({}, 'tool_calls'),
  ]
}

const anthropicEvents = (said: string) => [
  { type: 'message_start', message: { id: 'msg_1', model: 'wide', usage: { input_tokens: 10 } } },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
  ...tokensOf(said).map((text) => ({
    type: 'content_block_delta',
    index: 0,
    delta: { type: 'text_delta', text },
  })),
  { type: 'content_block_stop', index: 0 },
  { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 5 } },
  { type: 'message_stop' },
]

/** A model on loopback, outside the measured process. The task "text N" or "arguments N" gets N deltas of that. */
export async function startProvider() {
  const server = createServer(async (request, response) => {
    const body = await text(request)
    const asked = body.includes('Posted.') ? undefined : /"(text|arguments) (\d+)"/.exec(body)
    const [, kind = 'text', deltas = 1] = asked ?? []
    const said = prose(4 * Number(deltas))
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of request.url === '/v1/messages' ? anthropicEvents(said) : chatEvents(kind, said)) {
      response.write(`data: ${JSON.stringify(event)}\n\n`)
    }
    response.end()
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`
}
