import type { Tool } from '@modelcontextprotocol/client'
import type { ToolDefinition } from '../application/definition.ts'
import { choices, failureOf, PawlError } from '../core/errors.ts'
import { hashOf, sha256 } from '../core/hash.ts'
import type { JsonObject } from '../core/json.ts'
import { redactor, SECRET_NAME } from '../models/secrets.ts'
import type { Environment } from '../models/types.ts'
import { type Connection, connection } from './connection.ts'
import type { McpServer } from './definition.ts'
import { resultOf } from './results.ts'

/** A server's tools, as though the app had written them. */
interface McpTools {
  tools: Record<string, ToolDefinition>
  /** Values given to the server that must not reach a journal. */
  secrets: string[]
}

/** By all that tells one server from another, so that apps which name the same one share it. */
export type Connections = Map<string, Connection>

const LONGEST_NAME = 64

export async function connectServer(
  name: string,
  given: McpServer,
  { cwd, variables, connections }: { cwd: string; variables: Environment; connections: Connections },
): Promise<McpTools> {
  const server = { ...given, env: expand(given.env, variables), headers: expand(given.headers, variables) }
  const secrets = Object.entries({ ...server.env, ...server.headers })
    .filter(([key]) => SECRET_NAME.test(key))
    .flatMap(([, value]) => [value, value.replace(/^\w+ /, '')])
  const key = hashOf([name, cwd, server.command, server.env, server.url, server.headers])
  const link = connections.get(key) ?? connection(name, server, cwd)
  connections.set(key, link)
  try {
    const tools = chosen(name, server, await link.tools()).map(
      (tool) => [toolName(name, tool.name), define(tool, server, link)] as const,
    )
    return { tools: Object.fromEntries(tools), secrets }
  } catch (error) {
    const { code, message } = failureOf(error)
    throw new PawlError(code, redactor(secrets)(message))
  }
}

function expand(values: Record<string, string> = {}, variables: Environment): Record<string, string> {
  const lookUp = (_: string, name: string) => {
    const value = variables[name]
    if (value === undefined) throw new PawlError('invalid_app', `The variable ${name} is not set.`)
    return value
  }
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, value.replace(/\$\{(\w+)\}/g, lookUp)]),
  )
}

/** In the order of their names, since a server's own order may change and a run's declaration may not. */
function chosen(name: string, { only, tools = {} }: McpServer, listed: Tool[]): Tool[] {
  const usable = listed.filter(({ execution }) => execution?.taskSupport !== 'required')
  const names = usable.map((tool) => tool.name)
  // A misspelt name would silently leave a tool without its approval.
  const unknown = [...(only ?? []), ...Object.keys(tools)].find((tool) => !names.includes(tool))
  if (unknown !== undefined) {
    throw new PawlError('invalid_app', `The MCP server ${name} has no tool "${unknown}". ${choices(names)}`)
  }
  return usable.filter((tool) => only?.includes(tool.name) ?? true).sort((a, b) => (a.name < b.name ? -1 : 1))
}

/** MCP allows names that providers refuse. One that had to be changed ends in a hash, and so stays distinct. */
function toolName(server: string, tool: string): string {
  const name = `${server}_${tool}`
  const safe = name.replace(/[^\w-]/g, '_')
  if (safe === name && name.length <= LONGEST_NAME) return name
  return `${safe.slice(0, LONGEST_NAME - 7)}_${sha256(name).slice(-6)}`
}

function define(tool: Tool, server: McpServer, link: Connection): ToolDefinition {
  const { effect, timeout, approval, trustHints, tools } = server
  return {
    description: tool.description ?? tool.title,
    input: tool.inputSchema as JsonObject,
    // `idempotentHint` is about equal arguments, not our operation id: a late repeat could undo newer work.
    effect: trustHints && tool.annotations?.readOnlyHint ? 'read' : effect,
    timeout,
    approval,
    ...tools?.[tool.name],
    run: async (input, { signal }) => resultOf(await link.call(tool, input, signal)),
  }
}
