import type { RunConfigSnapshot, RunLimits } from '../../core/declaration.ts'
import type { RunResult } from '../../runtime/result.ts'
import type { ResumeOptions } from '../../runtime/runs.ts'
import type { ApplicationRuntime } from '../../runtime/runtime.ts'
import { type Answer, EXIT_BY_STATUS } from '../answer.ts'
import { readTask } from '../input.ts'
import type { Invocation } from '../invocation.ts'
import { consult } from '../prompt.ts'
import { interruption } from '../signals.ts'
import { bold, yellow } from '../text.ts'
import { liveView } from '../views/live.ts'
import { aboutLine, nextSteps, pretty, statusLine } from '../views/result.ts'

interface Flags {
  id?: string
  app?: string
  file?: string[]
  limit?: Partial<RunLimits>
  detach?: boolean
}

export async function run(cli: Invocation, file: string, text: string, flags: Flags): Promise<Answer> {
  const task = await readTask(text, flags.file)
  const app = await cli.loadApp(file)
  const runtime = await cli.open([app])
  const { id } = flags
  return drive(
    cli,
    runtime,
    id,
    flags,
    (options) => runtime.run(app, task, { ...options, id }) as Promise<RunResult>,
  )
}

export async function resume(cli: Invocation, id: string, flags: Flags): Promise<Answer> {
  const app = flags.app ? await cli.loadApp(flags.app) : undefined
  const runtime = await cli.openFor(id)
  return drive(cli, runtime, id, flags, (options) => runtime.resume(id, { ...options, app }))
}

export async function send(cli: Invocation, id: string, text: string, flags: Flags): Promise<Answer> {
  const task = await readTask(text, flags.file)
  const app = flags.app ? await cli.loadApp(flags.app) : undefined
  const runtime = await cli.openFor(id)
  return drive(cli, runtime, id, flags, (options) =>
    runtime.send(id, task, { ...options, app, id: flags.id }),
  )
}

/** Shows a run until it halts. In a terminal it then asks about what is pending, and goes on. */
async function drive(
  cli: Invocation,
  runtime: ApplicationRuntime,
  id: string | undefined,
  { limit, detach }: Flags,
  begin: (options: ResumeOptions) => Promise<RunResult>,
): Promise<Answer> {
  const signal = interruption(cli.err)
  const live = liveView(cli.err)
  const watching: ResumeOptions = {
    ...cli.explicit,
    signal,
    onEvent(event) {
      if (event.type === 'run.created') announce(cli, event.run, event.snapshot)
      if (!cli.json) live.onEvent(event)
    },
  }

  // Whatever keeps a stored run from being shown, `begin` meets too, and reports.
  const stored = id && (await runtime.show(id).catch(() => undefined))
  if (stored) cli.err.print([bold(id), ' ', ...aboutLine(stored.app, stored.models)])
  let result = await begin({ ...watching, limits: limit, detach }).finally(live.end)

  const attended = process.stdin.isTTY && process.stdin.readable && cli.err.isTerminal && !cli.json && !detach
  if (attended) {
    result = await attend(cli, runtime, result, signal, () =>
      runtime.resume(result.id, watching).finally(live.end),
    )
  }

  const output = result.status === 'completed' ? pretty(result.output) : undefined
  const onScreen = cli.out.isTerminal && output?.trim() === live.shown().trim()
  return {
    json: result,
    text: onScreen ? undefined : output,
    notes: [...(cli.err.isTerminal ? [[]] : []), ...nextSteps(result, cli.spell), statusLine(result)],
    exit: detach && result.status === 'queued' ? 0 : EXIT_BY_STATUS[result.status],
  }
}

function announce(cli: Invocation, id: string, snapshot: RunConfigSnapshot): void {
  const models = Object.values(snapshot.models)
  const names = models.map(({ name }) => name)
  cli.err.print([bold(id), ' ', ...aboutLine(snapshot.application, names)])
  if (cli.settings().baseUrl && models.every(({ via }) => via === 'object')) {
    cli.err.print([yellow('The base URL is not used until you name one of its models with --model.')])
  }
}

/** Asks the person at the terminal about each pending item, and goes on after each decision. */
async function attend(
  cli: Invocation,
  runtime: ApplicationRuntime,
  result: RunResult,
  signal: AbortSignal,
  goOn: () => Promise<RunResult>,
): Promise<RunResult> {
  const putOff = new Set<string>()
  while (result.status === 'waiting' && !signal.aborted) {
    const item = result.pending.find(({ id }) => !putOff.has(id))
    if (!item) break
    const outcome = await consult(cli.err, { runtime, run: result.id, item }, signal)
    if (outcome === 'left') break
    if (outcome === 'later') putOff.add(item.id)
    else result = await goOn()
  }
  return result
}
