import { type Command, InvalidArgumentError, Option } from 'commander'
import { EXIT_BY_STATUS } from './answer.ts'

/** Makes a command's handler from the function `name` of a module that is not yet loaded. */
export type Action = <Verbs>(
  load: () => Promise<Verbs>,
  name: keyof Verbs,
) => (this: Command) => Promise<void>

const running = () => import('./verbs/run.ts')
const deciding = () => import('./verbs/decide.ts')
const looking = () => import('./verbs/look.ts')
const managing = () => import('./verbs/manage.ts')

const APP = 'a .ts, .js, .mjs, .yaml or .json file'
const TEXT = 'text, @file, or - for standard input'

export function declareCommands(program: Command, action: Action): void {
  declareStarting(program.commandsGroup('Begin:'), action)
  declareRunning(program.commandsGroup('Run:'), action)
  declareDeciding(program.commandsGroup('Decide:'), action)
  declareLooking(program.commandsGroup('Look:'), action)
  declareManaging(program.commandsGroup('Manage:'), action)
}

function declareStarting(program: Command, action: Action): void {
  program
    .command('init')
    .description('Write a starter app that runs with no key')
    .argument('[dir]', 'where to write it', '.')
    .option('--yaml', 'in YAML, not TypeScript')
    .action(action(() => import('./verbs/init.ts'), 'init'))
  program
    .command('doctor')
    .description('Check Node, the store, the model and the sandbox')
    .argument('[app]', 'also check this app, and its models')
    .action(action(() => import('./verbs/doctor.ts'), 'doctor'))
}

function declareRunning(program: Command, action: Action): void {
  const driving = (usage: string, description: string) =>
    program
      .command(usage)
      .description(description)
      .option('--limit <name=n>', 'set steps, tokens, cost, time, depth, children or repairs', limit)
      .option('--detach', 'queue the work and return, leaving it to a worker or to resume')

  driving('run', 'Start a run')
    .argument('<app>', APP)
    .argument('<task>', TEXT)
    .option('--id <run>', 'the same id again resumes that run, or gives its result')
    .action(action(running, 'run'))
  driving('resume <run>', 'Continue a run').addOption(appOption()).action(action(running, 'resume'))
  driving('send <run>', 'Add a follow-up turn')
    .argument('<text>', TEXT)
    .option('--id <turn>', 'the same id again resumes that turn, or gives its result')
    .addOption(appOption())
    .action(action(running, 'send'))
  program.command('stop <run>').description('Pause a run, wherever it is').action(action(managing, 'stop'))
  program.command('cancel <run>').description('End a run for good').action(action(managing, 'cancel'))
}

function declareDeciding(program: Command, action: Action): void {
  const decision = (verb: 'approve' | 'deny' | 'answer' | 'settle', description: string) =>
    program
      .command(`${verb} <run> <pending>`)
      .description(description)
      .option('--by <name>', 'who decided (default: the user of this process)')
      .action(action(deciding, verb))

  decision('approve', 'Allow a call').option(
    '--input <json>',
    'arguments in place of the given: JSON or @file',
  )
  decision('deny', 'Refuse a call').option('--reason <text>', 'what to tell the model')
  decision('answer', 'Answer a question').argument('<text>', TEXT)
  decision('settle', 'Say whether an interrupted effect happened')
    .option('--done', 'it happened')
    .option('--result <value>', 'with --done, what it gave: JSON, text or @file')
    .addOption(new Option('--not-done', 'it never will: perform it on resume').conflicts(['done', 'result']))
}

function declareLooking(program: Command, action: Action): void {
  program
    .command('list')
    .description('List runs, newest first')
    .addOption(new Option('--status <status>', 'only these').choices(Object.keys(EXIT_BY_STATUS)))
    .option('--limit <n>', 'at most this many (default: all with --json, else 50)', whole(1))
    .option('--before <run>', 'only runs older than this one')
    .action(action(looking, 'list'))
  program
    .command('show <run>')
    .description("Draw a run's traces, candidates and pending items")
    .action(action(looking, 'show'))
  program
    .command('events <run>')
    .description("Print a run's events")
    .option('--follow', 'wait for more while it is queued or running; with --json, one event a line')
    .option('--after <seq>', 'only later events', whole(0))
    .action(action(looking, 'events'))
}

function declareManaging(program: Command, action: Action): void {
  program
    .command('rewind <run>')
    .description('Go back to an earlier event')
    .requiredOption('--to <seq>', 'the last event to keep', whole(0))
    .action(action(managing, 'rewind'))
  program
    .command('fork <run>')
    .description('Branch a new run from an event')
    .requiredOption('--at <seq>', 'the last event to copy', whole(0))
    .option('--id <run>', "the new run's id")
    .action(action(managing, 'fork'))
  program
    .command('migrate <run>')
    .description('Bind a run to its changed app, or to --model')
    .addOption(appOption())
    .action(action(managing, 'migrate'))
  program
    .command('export <run> <dir>')
    .description('Write a run to a folder')
    .action(action(managing, 'exportRun'))
  program
    .command('import <dir>')
    .description('Read an exported run')
    .option('--id <run>', 'an id in place of its own')
    .action(action(managing, 'importRun'))
  program.command('delete <run>').description('Remove a run').action(action(managing, 'deleteRun'))
}

const appOption = () => new Option('--app <file>', 'the app, in place of the file that the run remembers')

const whole = (least: number) => (value: string) => {
  if (/^\d{1,15}$/.test(value) && Number(value) >= least) return Number(value)
  throw new InvalidArgumentError(`Expected a whole number, ${least} or more.`)
}

function limit(value: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [, name, amount] = /^(\w+)=(\d*\.?\d+(?:e\d+)?)$/.exec(value) ?? []
  if (!name) throw new InvalidArgumentError('Expected a name and a number, such as steps=400.')
  return { ...earlier, [name]: Number(amount) }
}
