import type { RunFilter } from '../../runtime/views.ts'
import { type Answer, jsonLine } from '../answer.ts'
import type { Invocation } from '../invocation.ts'
import { nextSteps, statusLine } from '../views/result.ts'

export async function list(cli: Invocation, filter: RunFilter): Promise<Answer> {
  const runs = cli.hasStore() ? await (await cli.open()).list(filter) : []
  return { json: runs, lines: runs.map((run) => [run.id, ' ', run.status]) }
}

export async function show(cli: Invocation, id: string): Promise<Answer> {
  const view = await (await cli.openFor(id)).show(id)
  return { json: view, lines: [statusLine(view), ...nextSteps(view, cli.spell)] }
}

export async function events(
  cli: Invocation,
  id: string,
  flags: { follow?: boolean; after?: number },
): Promise<Answer> {
  const all = []
  for await (const event of (await cli.openFor(id)).events(id, flags)) {
    if (!cli.json) cli.out.print([`${event.seq} ${event.type}`])
    else if (flags.follow) cli.out.write(jsonLine(event))
    else all.push(event)
  }
  return flags.follow ? {} : { json: all }
}
