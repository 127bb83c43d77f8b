import { writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { messageOf, PawlError } from '../../core/errors.ts'
import type { ApplyOptions, HarnessStatus, RevisionView } from '../../harness/manage.ts'
import type { Answer } from '../answer.ts'
import { readJsonFile } from '../input.ts'
import type { Invocation } from '../invocation.ts'
import { bold, clipped, dim, indent, type Line, yellow } from '../text.ts'
import { differenceLines, editText, gainText } from '../views/measure.ts'
import { suggest } from '../views/result.ts'

async function open(cli: Invocation, file: string) {
  const app = await cli.loadApp(file)
  return { app, harness: (await cli.open([app])).harness }
}

export async function status(cli: Invocation, file: string): Promise<Answer> {
  const { app, harness } = await open(cli, file)
  return standing(await harness.status(app))
}

export async function diff(cli: Invocation, file: string, revision: string): Promise<Answer> {
  const { app, harness } = await open(cli, file)
  const differences = await harness.diff(app, revision)
  return {
    json: differences,
    lines: differences.length ? differenceLines(differences) : [['It changes nothing.']],
  }
}

export async function apply(cli: Invocation, file: string, revision: string, flags: ApplyOptions) {
  const { app, harness } = await open(cli, file)
  const applied = await harness.apply(app, revision, { ...cli.explicit, ...flags })
  return standing(applied, [`Applied ${revision}. New runs get it; those under way keep their harness.`])
}

export async function rollback(cli: Invocation, file: string, flags: { by?: string }): Promise<Answer> {
  const { app, harness } = await open(cli, file)
  return standing(await harness.rollback(app, flags), ['Rolled back.'])
}

export async function exportHarness(
  cli: Invocation,
  file: string,
  revision: string | undefined,
  { out }: { out?: string },
): Promise<Answer> {
  const { app, harness } = await open(cli, file)
  const bundle = await harness.export(app, revision)
  const text = `${JSON.stringify(bundle, null, 2)}\n`
  if (out === undefined) return { json: bundle, text }
  await writeFile(out, text, { flag: 'wx' }).catch((cause) => {
    throw new PawlError('write_failed', messageOf(cause), { cause })
  })
  return { json: { file: resolve(out) }, lines: [[`Wrote ${out}.`]] }
}

export async function importHarness(cli: Invocation, file: string, from: string): Promise<Answer> {
  const bundle = await readJsonFile(from)
  const { app, harness } = await open(cli, file)
  const { revision } = await harness.import(app, bundle)
  const lines = [
    [`Verified and stored ${revision}. Apply it with:`],
    suggest(cli.spell('harness', 'apply', file, revision)),
  ]
  return { json: { revision }, lines }
}

function standing(status: HarnessStatus, ...news: Line[]): Answer {
  const { app, stack, available } = status
  const section = (title: string, revisions: RevisionView[]): Line[] =>
    revisions.length ? [[title], ...indent('  ', revisions.flatMap(revisionLines))] : []
  return {
    json: status,
    lines: [
      ...news,
      ...(stack.length
        ? section(`In force for ${app}, oldest first:`, stack)
        : [[`${app} has its own harness, with no revision in force.`]]),
      ...section('Certified, and not in force:', available),
    ],
  }
}

function revisionLines({ id, model, gain, interval, stale, edits }: RevisionView): Line[] {
  const measured = gain !== undefined && interval && ` ${gainText(gain, interval)}`
  return [
    [bold(id), measured, dim(` on ${model}`), stale && yellow(' stale: the app has changed since')],
    ...edits.map((edit) => ['  ', edit.suspended && yellow('suspended '), clipped(editText(edit))]),
  ]
}
