// Output that never ends. As a program, this is an MCP server on stdio whose one tool gives such a result.
import { once } from 'node:events'
import { createInterface } from 'node:readline'

export const LISTINGS = {
  initialize: {
    protocolVersion: '2025-06-18',
    capabilities: { tools: {} },
    serverInfo: { name: 'flood', version: '1' },
  },
  'tools/list': { tools: [{ name: 'dump', inputSchema: { type: 'object' } }] },
}

/** Writes `start`, and then `piece` for as long as anyone reads. */
export async function flood(stream, start, piece) {
  const chunk = Buffer.from(piece.repeat(Math.ceil(65_536 / piece.length)))
  stream.on('error', () => {}).write(start)
  while (!stream.destroyed) if (!stream.write(chunk)) await once(stream, 'drain').catch(() => {})
}

export const resultStart = (id) => `{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":"`

if (process.argv[1] === import.meta.filename) {
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method } = JSON.parse(line)
    if (method === 'tools/call') await flood(process.stdout, resultStart(id), 'x')
    else if (LISTINGS[method]) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: LISTINGS[method] }))
  }
}
