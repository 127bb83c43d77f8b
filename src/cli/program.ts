import { Command, CommanderError } from 'commander'
import { PawlError } from '../core/errors.ts'
import { type Answer, refusal, type Screens } from './answer.ts'
import { type Action, declareCommands } from './commands.ts'
import { manifest } from './manifest.ts'

/** Parses a command line, and runs the verb that it names. */
export async function dispatch(args: string[], screens: Screens): Promise<Answer> {
  const { version } = manifest
  let answer: Answer = {}
  let printed = ''
  const keep = (text: string) => (printed += text)

  const program = new Command('pawl')
    .description('Run AI agents whose work has consequences.')
    .option('--store <location>', 'a SQLite file or a postgres:// URL (PAWL_STORE; .pawl/pawl.db)', filled)
    .option('--model <name>', "a model in place of the app's own (PAWL_MODEL)", filled)
    .option(
      '--base-url <url>',
      'an OpenAI-compatible server (PAWL_BASE_URL; its key in PAWL_API_KEY)',
      filled,
    )
    .option('--json', 'print one JSON value on stdout, and all else on stderr')
    .version(version)
    .helpCommand(false)
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace('[options]', '').trim()}`,
    })
    .configureOutput({ writeOut: keep, writeErr: keep, outputError() {} })
    .exitOverride()

  // A verb's code is loaded only when it is called, which keeps `pawl --help` and `pawl list` quick.
  const action: Action = (load, name) =>
    async function () {
      const [verbs, { invocationOf }] = await Promise.all([load(), import('./invocation.ts')])
      const invocation = invocationOf(screens, program.opts(), process.env)
      const verb = verbs[name] as (...args: unknown[]) => Promise<Answer>
      try {
        answer = await verb(invocation, ...this.processedArgs, this.opts())
      } finally {
        await invocation.close()
      }
    }
  declareCommands(program, action)

  try {
    await program.parseAsync(args, { from: 'user' })
    return answer
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    if (error.code === 'commander.version') return { json: { version }, text: version }
    if (error.exitCode === 0) return { json: { help: printed }, text: printed }
    return wrongCall(program, error, printed)
  }
}

function filled(value: string): string {
  if (value) return value
  throw new CommanderError(2, 'commander.invalidArgument', 'It is empty.')
}

function wrongCall(program: Command, { code, message }: CommanderError, help: string): Answer {
  const verb = program.commands.find((command) => command.name() === program.args[0])
  const hint = `See pawl ${verb ? `${verb.name()} ` : ''}--help`
  const said = code === 'commander.help' ? 'Name a command.' : message.replace(/^error: /, '')
  const answer = refusal(
    new PawlError(
      'invalid_argument',
      said.replace(/^./, (it) => it.toUpperCase()),
      { hint },
    ),
  )
  return help ? { ...answer, notes: help.split('\n').map((line) => [line]) } : answer
}
