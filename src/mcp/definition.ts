import type { ToolDefinition } from '../application/definition.ts'

/** What an app may say of a tool that it did not write. */
type McpToolOptions = Omit<ToolDefinition, 'run' | 'command' | 'input'>

/** A server, by `command` or by `url`. `effect`, `timeout` and `approval` hold for each of its tools. */
export interface McpServer extends Pick<McpToolOptions, 'effect' | 'timeout' | 'approval'> {
  /** A program that speaks MCP on stdio. It runs with no shell, in the app's folder. */
  command?: readonly string[]
  /** Its variables, beside HOME, PATH and the like. `${NAME}` is a credential, or a variable of ours. */
  env?: Record<string, string>
  /** A server that speaks streamable HTTP. */
  url?: string
  headers?: Record<string, string>
  /** Take the server's word that a tool only reads. */
  trustHints?: boolean
  /** The only tools to take, by the server's names for them. */
  only?: readonly string[]
  tools?: Record<string, McpToolOptions>
  /** Whether a harness edit may turn the server's tools off. */
  optional?: boolean
}
