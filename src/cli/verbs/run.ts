import type { RunLimits } from '../../core/declaration.ts'
import type { WatchOptions } from '../../runtime/execute.ts'
import type { RunResult } from '../../runtime/result.ts'
import { type Answer, EXIT_BY_STATUS } from '../answer.ts'
import { readArgument } from '../input.ts'
import type { Invocation } from '../invocation.ts'
import { interruption } from '../signals.ts'
import { nextSteps, pretty, statusLine } from '../views/result.ts'

interface Flags {
  id?: string
  app?: string
  limit?: Partial<RunLimits>
  detach?: boolean
}

export async function run(cli: Invocation, file: string, text: string, flags: Flags): Promise<Answer> {
  const task = await readArgument(text)
  const app = await cli.loadApp(file)
  const runtime = await cli.open([app])
  return drive(
    cli,
    flags,
    (options) => runtime.run(app, task, { ...options, id: flags.id }) as Promise<RunResult>,
  )
}

export async function resume(cli: Invocation, id: string, flags: Flags): Promise<Answer> {
  const app = flags.app ? await cli.loadApp(flags.app) : undefined
  const runtime = await cli.openFor(id)
  return drive(cli, flags, (options) => runtime.resume(id, { ...options, app }))
}

export async function send(cli: Invocation, id: string, text: string, flags: Flags): Promise<Answer> {
  const task = await readArgument(text)
  const app = flags.app ? await cli.loadApp(flags.app) : undefined
  const runtime = await cli.openFor(id)
  return drive(cli, flags, (options) => runtime.send(id, task, { ...options, app, id: flags.id }))
}

async function drive(
  cli: Invocation,
  { limit, detach }: Flags,
  begin: (options: WatchOptions) => Promise<RunResult>,
) {
  const options = { ...cli.explicit, limits: limit, detach, signal: interruption(cli.err) }
  const result = await begin(options)
  return {
    json: result,
    text: result.status === 'completed' ? pretty(result.output) : undefined,
    notes: [statusLine(result), ...nextSteps(result, cli.spell)],
    exit: detach && result.status === 'queued' ? 0 : EXIT_BY_STATUS[result.status],
  }
}
