import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkHttpError,
  type Tool,
} from '@modelcontextprotocol/client'
import { attempt } from '../core/attempt.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip } from '../core/json.ts'
import type { McpServer } from './definition.ts'
import { HttpTransport, STREAM_ENDED } from './http.ts'
import { ProcessTransport } from './stdio.ts'

/** Long enough for `npx` to fetch a server. */
const START_TIMEOUT = 60_000
/** The run times each call, so the client's own timer must never be first. */
const NEVER = 2 ** 31 - 1

interface Link {
  client: Client
  transport: ProcessTransport | HttpTransport
  tools: Tool[]
  /** The calls under way. */
  calls: Set<Promise<unknown>>
}

export type Connection = ReturnType<typeof connection>

/** One server. It is started, or dialled, on first use, and again on the first use after it has died. */
export function connection(name: string, server: McpServer, cwd: string) {
  let current: Promise<Link> | undefined

  function link(): Promise<Link> {
    if (current) return current
    const forget = () => {
      if (current === opening) current = undefined
    }
    const opening = open(name, server, cwd, forget)
    opening.catch(forget)
    current = opening
    return opening
  }

  async function call(
    tool: Tool,
    input: unknown,
    signal: AbortSignal,
    again = true,
  ): Promise<CallToolResult> {
    const used = link()
    const { client, transport, tools, calls } = await used
    if (termsOf(tools.find((other) => other.name === tool.name)) !== termsOf(tool)) {
      throw new PawlError(
        'mcp_changed',
        `The MCP server ${name} has changed or dropped its tool ${tool.name}.`,
      )
    }
    signal.throwIfAborted()
    // Without its output schema: a result that does not fit one still tells of an effect that happened.
    const toolDefinition = { ...tool, outputSchema: undefined }
    const params = { name: tool.name, arguments: input as Record<string, unknown> }
    const calling = client.callTool(params, { signal, timeout: NEVER, toolDefinition })
    calls.add(calling)
    try {
      return await calling
    } catch (cause) {
      const status = cause instanceof SdkHttpError ? cause.status : undefined
      // A server that has lost our session answers 404, by the protocol, or 400, as many do.
      if (again && (status === 404 || status === 400)) {
        if (current === used) current = undefined
        // To close it now would lose the answers to other runs' calls.
        Promise.allSettled(calls).then(() => client.close())
        return call(tool, input, signal, false)
      }
      const [code, what] = verdictOn(cause, status)
      throw new PawlError(code, `The MCP server ${name} ${what}: ${explain(cause, transport)}`)
    } finally {
      calls.delete(calling)
    }
  }

  async function close(): Promise<void> {
    const { client, transport } = (await current?.catch(() => undefined)) ?? {}
    current = undefined
    if (transport instanceof HttpTransport) {
      await attempt(() => transport.terminateSession(), { timeout: 1000 })
    }
    await client?.close()
  }

  return { tools: async () => (await link()).tools, call, close }
}

/** A JSON-RPC error is no refusal: servers also send one when the tool throws, or its result is malformed. */
function verdictOn(error: unknown, status: number | undefined): [code: string, what: string] {
  if (error instanceof ProtocolError && error.code !== STREAM_ENDED)
    return ['tool_failed', 'answered with an error']
  if (status && status < 500) return ['refused', 'did not take the call']
  const unreachable = Object(Object(error).cause).code === 'ECONNREFUSED'
  return unreachable ? ['mcp_unavailable', 'could not be reached'] : ['reply_lost', 'gave no answer']
}

/** What a run froze of a tool, and relies on. */
const termsOf = (tool?: Tool) => hashOf([tool?.inputSchema, tool?.annotations?.readOnlyHint])

async function open(name: string, server: McpServer, cwd: string, onclose: () => void): Promise<Link> {
  const { command, env = {}, url = '', headers } = server
  const transport = command ? new ProcessTransport(command, cwd, env) : new HttpTransport(url, headers)
  // To ask a server on stdio about the newer protocol is to end some that know only the older.
  const versionNegotiation = { mode: command ? 'legacy' : 'auto' } as const
  const client = new Client({ name: 'pawl', version: '1' }, { listMaxPages: 1000, versionNegotiation })
  client.onclose = onclose
  try {
    await client.connect(transport, { timeout: START_TIMEOUT })
    const { tools } = await client.listTools(undefined, { timeout: START_TIMEOUT })
    return { client, transport, tools, calls: new Set() }
  } catch (cause) {
    await transport.close()
    const what = command ? 'started' : 'reached'
    throw new PawlError(
      'mcp_unavailable',
      `The MCP server ${name} could not be ${what}: ${explain(cause, transport)}`,
    )
  }
}

function explain(error: unknown, transport: Link['transport']): string {
  const { cause } = error as { cause?: { code?: string } }
  const lastWords = !(error instanceof ProtocolError)
  return [clip(messageOf(error), 1000), cause?.code, lastWords && transport.lastWords.trim()]
    .filter(Boolean)
    .join('\n')
}
