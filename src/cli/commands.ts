import { type Command, Option } from 'commander'
import { EXIT_BY_STATUS } from './answer.ts'
import { decimal, each, limit, share, whole } from './flags.ts'
import { events, list, show } from './verbs/look.ts'

/** Makes a command's handler from the function `name` of a module that is not yet loaded. */
export type Action = <Verbs>(
  load: () => Promise<Verbs>,
  name: keyof Verbs,
) => (this: Command) => Promise<void>

const running = () => import('./verbs/run.ts')
const deciding = () => import('./verbs/decide.ts')
const looking = async () => ({ list, show, events })
const measuring = () => import('./verbs/measure.ts')
const revising = () => import('./verbs/harness.ts')
const hosting = () => import('./verbs/host.ts')
const managing = () => import('./verbs/manage.ts')

const APP = 'a .ts, .js, .mjs, .yaml or .json file'
const TEXT = 'text, @file, or - for standard input'

export function declareCommands(program: Command, action: Action): void {
  declareStarting(program.commandsGroup('Begin:'), action)
  declareRunning(program.commandsGroup('Run:'), action)
  declareDeciding(program.commandsGroup('Decide:'), action)
  declareLooking(program.commandsGroup('Look:'), action)
  declareManaging(program.commandsGroup('Manage:'), action)
  declareMeasuring(program.commandsGroup('Improve:'), action)
  declareHarness(program.command('harness').description("Manage revisions of an app's harness"), action)
  declareHosting(program.commandsGroup('Host:'), action)
  program.commandsGroup('Help:').helpCommand('help [command]', "Show a command's flags")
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
    .addOption(fileOption())
    .option('--id <run>', 'the same id again resumes that run, or gives its result')
    .action(action(running, 'run'))
  driving('resume <run>', 'Continue a run').addOption(appOption()).action(action(running, 'resume'))
  driving('send <run>', 'Add a follow-up turn')
    .argument('<text>', TEXT)
    .addOption(fileOption())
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
      .addOption(byOption())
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

function declareMeasuring(program: Command, action: Action): void {
  const trial = (verb: string, description: string) =>
    program
      .command(verb)
      .description(description)
      .argument('<app>', APP)
      .requiredOption('--tasks <file>', 'JSONL, JSON or CSV')
      .option('--input-column <name>', "the column with each task's input (default: input)")
      .option('--expected-column <name>', 'the column with its expected answer (default: expected)')
      .option('--no-expected-column', "no column has one, so the app's grader or checks decide")
      .option('--concurrency <n>', 'rollouts at once (default: 4)', whole(1))
      .option('--seed <n>', 'another seed draws every rollout anew (default: 0)', whole(0))
      .option('--detach', 'queue the rollouts for workers, and wait for them')

  trial('eval', 'Measure an app on a file of tasks')
    .option('--min-pass-rate <share>', 'exit 1 unless this share of all tasks passes', share)
    .action(action(measuring, 'evaluate'))
  trial('improve', 'Propose edits, and certify one on unseen tasks')
    .option('--edits <file>', 'race these instead: a JSON array of { component, operation, content }')
    .option('--proposer-model <name>', "the model that proposes (default: the app's)")
    .option('--proposals <n>', 'edits to propose in a round (default: 4)', whole(1))
    .option('--rounds <n>', 'rounds, each on top of the last winner (default: 1)', whole(1))
    .option('--sample <n>', 'visible tasks to run in search of failures (default: 40)', whole(1))
    .option('--failed-runs', "also show the proposer the tasks of the app's failed runs")
    .option('--budget <n>', 'the most rollouts to spend (default: four times the estimate)', whole(0))
    .option('--gain <share>', 'the gain in mean score that is worth finding (default: 0.2)', share)
    .option('--alpha <share>', 'the most chance of accepting a useless edit (default: 0.05)', share)
    .option('--token-guard <share>', 'by how much a winner may spend more tokens (default: 0.25)', decimal)
    .option('--reuse-tasks', 'race on spent tasks too, which gives up that bound')
    .action(action(measuring, 'improve'))
}

function declareHarness(harness: Command, action: Action): void {
  const verb = (usage: string, description: string, name: keyof Awaited<ReturnType<typeof revising>>) =>
    harness.command(usage).description(description).action(action(revising, name))

  verb('status <app>', 'List the revisions in force, and those certified', 'status')
  verb('diff <app> <rev>', 'Show what a revision changes', 'diff')
  verb('apply <app> <rev>', 'Put a certified revision in force', 'apply')
    .addOption(byOption())
    .option('--allow-scripts', 'approve the scripts that it adds, once you have read its diff')
  verb('rollback <app>', 'Undo the last apply', 'rollback').addOption(byOption())
  verb(
    'export <app> [rev]',
    'Print a revision with its report (default: the one in force)',
    'exportHarness',
  ).option('--out <file>', 'write it to a new file')
  verb('import <app> <file>', 'Verify and store an exported revision', 'importHarness')
}

function declareHosting(program: Command, action: Action): void {
  const host = (usage: string, description: string) =>
    program
      .command(usage)
      .description(description)
      .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
      .option('--concurrency <n>', 'runs under way at once (on a worker, for each app)', whole(1))

  host('serve [app...]', 'Serve the HTTP API and the inspector')
    .option('--port <n>', '0 picks a free one (default: 7295)', whole(0))
    .option('--origin <url>', "a further address by which people reach it, such as a proxy's", each)
    .option('--queue-only', 'run nothing here, and leave runs to workers')
    .action(action(hosting, 'serve'))
  host('worker <app...>', 'Take runs from a shared PostgreSQL store')
    .option('--port <n>', 'serve /health and /metrics there', whole(0))
    .action(action(hosting, 'worker'))
}

const fileOption = () =>
  new Option('--file <path>', 'attach text, an image or a PDF; repeatable').argParser(each)
const appOption = () => new Option('--app <file>', 'the app, in place of the file that the run remembers')

const byOption = () => new Option('--by <name>', 'who decided (default: the user of this process)')
