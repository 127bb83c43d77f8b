import type { Abortable } from '../core/attempt.ts'
import type { EffectDeclaration, ToolDeclaration } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import type { Workspace } from '../workspace/workspace.ts'
import { runCommand } from './command.ts'
import type { EffectContext, EffectDefinition, ToolDefinition } from './definition.ts'
import { type CompiledSchema, compileSchema } from './schema.ts'

export const DEFAULT_TIMEOUT = 120_000
/** `EX_TEMPFAIL` of sysexits.h: nothing was done, and the same call may be made again. */
const REFUSED_EXIT = 75

type Act = (input: unknown, context: EffectContext) => unknown

// biome-ignore lint/suspicious/noExplicitAny: each has an input type of its own
export type WorkspaceAct = (input: any, workspace: Workspace, abortable: Abortable) => Promise<unknown>

/** A tool or an adoption, ready to perform. */
export interface Action {
  declaration: EffectDeclaration
  run: Act
  /** In place of `run`, for what acts on a run's workspace. */
  inWorkspace?: WorkspaceAct
  lookup?: Act
  needsApproval(input: unknown): boolean | Promise<boolean>
}

export interface BoundTool extends Action {
  declaration: ToolDeclaration
  parse: CompiledSchema['parse']
  simulate?: Act
}

export function bindAction<Input>(
  typed: EffectDefinition<Input> & Pick<Action, 'inWorkspace'>,
  cwd: string,
): Action {
  const definition = typed as EffectDefinition<unknown>
  const { approval = false, lookup, command } = definition
  return {
    declaration: {
      effect: definition.effect ?? 'write',
      timeout: definition.timeout ?? DEFAULT_TIMEOUT,
      lookup: !!lookup,
      approval: typeof approval === 'function' ? 'sometimes' : approval ? 'always' : 'never',
      approvalTimeout: definition.approvalTimeout,
      command: command && [...command],
    },
    run: command ? commandAct(command, cwd) : (definition.run as Act),
    inWorkspace: typed.inWorkspace,
    lookup:
      typeof lookup === 'function'
        ? (input, context) => lookup({ ...context, input })
        : lookup && (async (input, context) => (await commandAct(lookup, cwd)(input, context)) || undefined),
    needsApproval: typeof approval === 'function' ? (input) => unlessWaived(approval, input) : () => approval,
  }
}

export async function bindTool(definition: ToolDefinition, cwd: string): Promise<BoundTool> {
  const action = bindAction(definition, cwd)
  const { description = '', artifact = false, simulate } = definition
  const { json, parse } = definition.input ? await compileSchema(definition.input) : NO_INPUT
  return {
    ...action,
    declaration: { ...action.declaration, description, input: json, artifact },
    parse,
    simulate: typeof simulate === 'object' ? commandAct(simulate, cwd) : simulate,
  }
}

const NO_INPUT: CompiledSchema = {
  json: { type: 'object', properties: {} },
  parse: (value) => ({ ok: true, value }),
}

/** Only a plain `false` waives an approval. A predicate that throws or forgets to answer asks for one. */
async function unlessWaived(approval: (input: unknown) => unknown, input: unknown): Promise<boolean> {
  try {
    return (await approval(input)) !== false
  } catch {
    return true
  }
}

function commandAct(command: readonly string[], cwd: string): Act {
  return async (input, { operationId, runId, signal, credentials }) => {
    const env = { ...credentials, PAWL_OPERATION_ID: operationId, PAWL_RUN_ID: runId }
    const { stdout, exitCode, failure } = await runCommand(command, {
      cwd,
      input: JSON.stringify(input),
      signal,
      env,
    })
    if (failure) throw new PawlError(exitCode === REFUSED_EXIT ? 'refused' : 'command_failed', failure)
    return stdout
  }
}
