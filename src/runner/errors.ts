import { PawlError } from '../core/errors.ts'

// What an error from a tool or an adoption says about its effect.

const REFUSALS = new Set(['refused', 'mcp_unavailable', 'mcp_changed'])
const BROKEN_OFF =
  /Abort|Timeout|TIMEOUT|ETIMEDOUT|ECONNRESET|ECONNABORTED|EPIPE|UND_ERR_SOCKET|command_killed|reply_lost/
const CRASHES = [TypeError, SyntaxError, ReferenceError]

/** The tool's word that it did nothing. A 4xx or a refused connection is not that: it may be a second request's. */
export const isRefusal = (error: unknown) => PawlError.is(error) && REFUSALS.has(error.code)

/** An MCP server's failure, which is no fault of the agent's. */
export const isServerDown = (error: unknown) =>
  PawlError.is(error) && (error.code === 'mcp_unavailable' || error.code === 'reply_lost')

/** A request may have gone out, and no verdict on it came back. No change of arguments would mend that. */
export function isUnanswered(error: unknown, depth = 0): boolean {
  if (typeof error !== 'object' || !error || depth > 4) return false
  const { name, code, cause, status, statusCode, response, $metadata } = error as Record<string, unknown>
  const statuses = [status, statusCode, Object(response).status, Object($metadata).httpStatusCode]
  if (statuses.some((it) => typeof it === 'number' && it >= 500 && it < 600)) return true
  // Code that trips over a reply. `fetch` throws a TypeError too, whose cause says more.
  if (!cause && !code && CRASHES.some((crash) => error instanceof crash)) return true
  return BROKEN_OFF.test(`${name} ${code} ${error.constructor?.name}`) || isUnanswered(cause, depth + 1)
}
