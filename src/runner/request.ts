import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider'
import { overlayOf } from '../application/overlay.ts'
import type { Message } from '../core/messages.ts'
import { planFor } from '../core/plan.ts'
import { type RunState, roleOf, type Trace } from '../core/state.ts'
import type { ModelRequest, ModelSettings } from '../models/types.ts'
import { protocolToolsFor } from '../tools/protocol-tools.ts'

/** The part of a request that comes before the history. */
interface Prefix {
  system: Message[]
  tools: LanguageModelV3FunctionTool[]
  settings?: ModelSettings
}

const prefixes = new WeakMap<RunState['harness'], Map<string, Prefix>>()

/**
 * The next request of a trace, from the state alone. It begins with the trace's last one, word for word, so
 * that providers' prompt caches hit.
 */
export function requestFor(state: RunState, trace: Trace): ModelRequest {
  const { system, tools, settings } = prefixFor(state, trace)
  return { prompt: system.concat(trace.messages), tools: tools.length ? tools : undefined, settings }
}

export const toolNamesFor = (state: RunState, trace: Trace) =>
  prefixFor(state, trace).tools.map(({ name }) => name)

function prefixFor(state: RunState, trace: Trace): Prefix {
  const known = prefixes.get(state.harness) ?? new Map<string, Prefix>()
  const key = `${trace.role} ${trace.depth} ${state.limits.depth} ${state.clipped}`
  const prefix = known.get(key) ?? buildPrefix(state, trace)
  prefixes.set(state.harness, known.set(key, prefix))
  return prefix
}

function buildPrefix(state: RunState, trace: Trace): Prefix {
  const app = state.snapshot.declaration
  const role = roleOf(state, trace)
  const { roles, descriptions } = overlayOf(state)
  const { system, tools: names = [] } = roles.get(trace.role) ?? {}
  const schemas = planFor(app, trace).deterministic.filter((rule) => rule.kind === 'schema')
  const content = [
    system,
    ...schemas.map(
      ({ detail }) => `Your result must be JSON alone, to this schema: ${JSON.stringify(detail)}`,
    ),
  ]
    .filter(Boolean)
    .join('\n\n')

  const own = names.map((name) => ({
    name,
    description: descriptions.get(name),
    input: app.tools[name]?.input,
  }))
  const tools = [...own, ...protocolToolsFor(state, trace)].map(({ name, description, input }) => ({
    type: 'function' as const,
    name,
    description,
    inputSchema: input as LanguageModelV3FunctionTool['inputSchema'],
  }))
  return {
    system: content ? [{ role: 'system', content }] : [],
    tools,
    settings: role.settings as ModelSettings,
  }
}
