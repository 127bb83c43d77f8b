import type { WorkspaceDeclaration } from '../core/declaration.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import type { Connections } from '../mcp/servers.ts'
import type { Environment } from '../models/types.ts'
import { DEFAULT_PROTECTED } from '../workspace/definition.ts'
import { DEFAULT_TIMEOUT } from './actions.ts'
import type { ToolDefinition } from './definition.ts'
import { type AppSource, invalidApp } from './mistakes.ts'
import { checksIn } from './references.ts'
import type { CheckedApplication } from './shape.ts'

/** What binding an app may draw on. */
export interface Surroundings {
  env: Environment
  connections: Connections
}

/** Tools that an app names and does not write: a server's, or the workspace's. */
interface Toolkit {
  name: string
  path: string[]
  tools: Record<string, ToolDefinition>
  optional?: boolean
  secrets?: string[]
}

/** The app with each toolkit as one more of its tool sets, so that nothing later need tell them apart. */
export async function withToolkits(
  app: CheckedApplication,
  source: AppSource | undefined,
  cwd: string,
  { env, connections }: Surroundings,
): Promise<{ app: CheckedApplication; secrets: string[] }> {
  const variables = { ...env, ...app.services?.credentials }
  const connecting = serversInUse(app).map(async ([name, server]): Promise<Toolkit> => {
    const { connectServer } = await import('../mcp/servers.ts')
    const path = ['mcp', name]
    const found = await connectServer(name, server, { cwd, variables, connections }).catch((error) => {
      throw PawlError.is(error, 'invalid_app')
        ? invalidApp(source, [{ path, message: messageOf(error) }])
        : error
    })
    return { name, path, optional: server.optional, ...found }
  })
  const toolkits = await Promise.all(connecting)
  if (app.workspace) {
    const { workspaceTools } = await import('../workspace/tools.ts')
    toolkits.push({
      name: 'workspace',
      path: ['workspace'],
      tools: workspaceTools(declareWorkspace(app) as WorkspaceDeclaration),
    })
  }

  const [tools, toolSets] = [{ ...app.tools }, { ...app.toolSets }]
  for (const { name, path, optional, tools: brought } of toolkits) {
    const names = Object.keys(brought)
    const taken = [name, ...names].find((it) => Object.hasOwn(tools, it) || Object.hasOwn(toolSets, it))
    if (taken) throw invalidApp(source, [{ path, message: `It needs the name "${taken}", which is taken.` }])
    Object.assign(tools, brought)
    toolSets[name] = { tools: names, optional }
  }
  return { app: { ...app, tools, toolSets }, secrets: toolkits.flatMap(({ secrets = [] }) => secrets) }
}

/** A server is named as a whole, or by one of its tools. One that nothing names is not started. */
function serversInUse({ mcp = {}, roles, toolSets = {} }: CheckedApplication) {
  const named = [...Object.values(roles), ...Object.values(toolSets)].flatMap(({ tools = [] }) => tools)
  return Object.entries(mcp).filter(([server]) => named.some((name) => `${name}_`.startsWith(`${server}_`)))
}

export function declareWorkspace(app: CheckedApplication): WorkspaceDeclaration | undefined {
  if (!app.workspace) return undefined
  const {
    path,
    protect = DEFAULT_PROTECTED,
    ignore = [],
    sandbox = 'required',
    expose = [],
    timeout = DEFAULT_TIMEOUT,
  } = app.workspace
  const named = Object.values(app.roles).flatMap(({ tools = [] }) => tools)
  const offered = named.flatMap((name) => app.toolSets?.[name]?.tools ?? []).concat(named)
  const offers = (...names: string[]) => ['workspace', ...names].some((name) => offered.includes(name))
  return {
    path,
    protect,
    ignore,
    sandbox,
    expose,
    timeout,
    edits: offers('edit_file', 'write_file', 'shell'),
    commands: offers('shell') || checksIn(app).some(({ check }) => 'command' in check),
  }
}
