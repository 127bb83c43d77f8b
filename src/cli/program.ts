import { Command, CommanderError } from 'commander'
import { PawlError } from '../core/errors.ts'
import { type Answer, type Output, refusal } from './answer.ts'
import { type Action, declareCommands } from './commands.ts'
import { filled } from './flags.ts'
import { invocationOf } from './invocation.ts'
import { manifest } from './manifest.ts'

/** Parses a command line, runs the verb that it names, and delivers its answer. */
export async function dispatch(args: string[], output: Output): Promise<void> {
  let help = ''
  const keep = (text: string) => (help += text)
  const program = new Command('pawl')
    .description('Run AI agents whose work has consequences.')
    .option('--store <location>', 'a SQLite file or a postgres:// URL (PAWL_STORE)', filled)
    .option('--model <name>', "a model in place of the app's own (PAWL_MODEL)", filled)
    .option('--base-url <url>', 'an OpenAI-compatible server (PAWL_BASE_URL)', filled)
    .option('--json', 'one JSON value on stdout, all else on stderr')
    .version(manifest.version)
    .configureHelp({ showGlobalOptions: true, subcommandTerm })
    .configureOutput({ writeOut: keep, writeErr: keep, outputError() {} })
    .exitOverride()

  // A verb's code is loaded only when it is called, which keeps `pawl --help` and `pawl list` quick.
  const action: Action = (load, name) =>
    async function () {
      const verbs = await load()
      const invocation = invocationOf(output, program.opts(), process.env)
      const verb = verbs[name] as (...args: unknown[]) => Promise<Answer>
      try {
        output.deliver(await verb(invocation, ...this.processedArgs, this.opts()))
      } finally {
        await invocation.close()
      }
    }
  declareCommands(program, action)

  await program.parseAsync(args, { from: 'user' }).catch((error) => {
    if (!(error instanceof CommanderError)) throw error
    output.deliver(answerFor(program, error, help))
  })
}

const subcommandTerm = (command: Command) =>
  `${command.name()} ${command.usage().replace('[options]', '').trim()}`

/** Commander ends a call for help or for the version as it ends a wrong one: by throwing. */
function answerFor(program: Command, { code, exitCode, message }: CommanderError, help: string): Answer {
  const { version } = manifest
  if (code === 'commander.version') return { json: { version }, text: version }
  if (exitCode === 0) return { json: { help }, text: help }

  const verb = commandOf(program)
  const quoting = code === 'commander.excessArguments' && verb.registeredArguments.length > 0
  const usage = verb.createHelp().commandUsage(verb)
  const hint = `${quoting ? 'Put text with spaces in quotes. ' : ''}Usage: ${usage}. --help says more.`
  const said = help ? 'Name a command.' : message.replace(/^error: (.)/, (_, first) => first.toUpperCase())
  const answer = refusal(new PawlError('invalid_argument', said, { hint }))
  return help ? { ...answer, notes: help.split('\n').map((line) => [line]) } : answer
}

/** The deepest command that the call named. */
function commandOf(parent: Command): Command {
  const child = parent.commands.find((command) => command.name() === parent.args[0])
  return child ? commandOf(child) : parent
}
