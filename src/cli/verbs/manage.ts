import { resolve } from 'node:path'
import type { RunResult } from '../../runtime/result.ts'
import type { Answer } from '../answer.ts'
import type { Invocation, Spell } from '../invocation.ts'
import { nextSteps, statusLine } from '../views/result.ts'

/** The answer of a verb that has done what was asked, whatever state that leaves the run in. */
export function recorded(cli: Invocation, done: string, result: RunResult): Answer {
  return { json: result, lines: [[done], statusLine(result), ...nextSteps(result, cli.spell)] }
}

export async function stop(cli: Invocation, id: string): Promise<Answer> {
  const result = await (await cli.openFor(id)).stop(id)
  const said = { stopped: 'Stopped.', running: 'Asked its owner to stop.' }[result.status as string]
  return recorded(cli, said ?? 'It was not running.', result)
}

export async function cancel(cli: Invocation, id: string): Promise<Answer> {
  return recorded(cli, 'Cancelled.', await (await cli.openFor(id)).cancel(id))
}

export async function rewind(cli: Invocation, id: string, flags: { to: number }): Promise<Answer> {
  return recorded(cli, 'Rewound.', await (await cli.openFor(id)).rewind(id, flags))
}

export async function fork(cli: Invocation, id: string, flags: { at: number; id?: string }): Promise<Answer> {
  return recorded(cli, `Forked ${id}.`, await (await cli.openFor(id)).fork(id, flags))
}

export async function migrate(cli: Invocation, id: string, flags: { app?: string }): Promise<Answer> {
  const app = flags.app ? await cli.loadApp(flags.app) : undefined
  return recorded(cli, 'Migrated.', await (await cli.openFor(id)).migrate(id, { ...cli.explicit, app }))
}

export async function exportRun(cli: Invocation, id: string, folder: string): Promise<Answer> {
  await (await cli.openFor(id)).export(id, folder)
  return { json: { id, folder: resolve(folder) }, lines: [[`Exported ${id} to ${folder}.`]] }
}

export async function importRun(cli: Invocation, folder: string, flags: { id?: string }): Promise<Answer> {
  const result = await (await cli.open()).import(folder, flags)
  // An export's word is not taken for which file to load.
  const spell: Spell = (...words) => cli.spell(...words, ...(words[0] === 'resume' ? ['--app', 'APP'] : []))
  return recorded({ ...cli, spell }, 'Imported.', result)
}

export async function deleteRun(cli: Invocation, id: string): Promise<Answer> {
  await (await cli.openFor(id)).delete(id)
  return { json: { id, deleted: true }, lines: [[`Deleted ${id}.`]] }
}
