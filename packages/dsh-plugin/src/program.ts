import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { Command, CommanderError, Option } from 'commander'
import { messageOf, PawlError } from '../../../src/core/errors.ts'
import { locate } from './store/paths.ts'

/** The options that both tools take, before or after the command. */
export interface Globals {
  home: string
  cli: string
  edits?: string
}

/** Where DSH_HOME is not set, the plugin writes to the folder that dsh was started in. */
export function pathsOf({ home, edits, ledger }: Globals & { ledger?: string }) {
  const own = join(home, 'harness2')
  return locate(ledger === undefined && existsSync(own) ? own : '.', ledger, edits)
}

export function createProgram(name: string, description: string): Command {
  const path = (value: string) => resolve(value)
  const home = new Option('--home <dir>', "dsh's home").env('DSH_HOME').default(join(homedir(), '.dsh'))
  return new Command(name)
    .description(description)
    .addOption(home.argParser(path))
    .addOption(
      new Option('--cli <file>', 'the dsh command, or its bin.js').env('HARNESS2_DSH_CLI').default('dsh'),
    )
    .option('--edits <dir>', 'the folder of edit bodies (default: edits, beside the ledger)', path)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
}

/** A command's action that prints what `run` returns. */
export function printing<Options>(run: (options: Options) => Promise<object>) {
  return async (_: unknown, command: Command) => {
    console.log(JSON.stringify({ ok: true, ...(await run(command.optsWithGlobals() as Options)) }, null, 2))
  }
}

/** Exits 0 when done, 1 when the call or a policy is at fault, and 2 when the tool is. */
export async function runProgram(program: Command): Promise<void> {
  const fail = (exitCode: number, code: string, error: unknown, details = {}) => {
    console.error(JSON.stringify({ ok: false, code, error: messageOf(error), details }, null, 2))
    process.exitCode = exitCode
  }
  try {
    await program.parseAsync()
  } catch (error) {
    if (PawlError.is(error)) fail(1, error.code.replaceAll('_', '-'), error, { hint: error.hint })
    else if (!(error instanceof CommanderError)) fail(2, 'internal-error', error)
    else if (error.exitCode !== 0) fail(1, 'usage', error)
  }
}
