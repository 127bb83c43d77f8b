import { lstatSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf, PawlError } from '../../core/errors.ts'
import type { Answer } from '../answer.ts'
import type { Invocation } from '../invocation.ts'
import { STARTER_TASK, STARTERS } from '../starter.ts'
import { suggest } from '../views/result.ts'

const exists = (file: string) => !!lstatSync(file, { throwIfNoEntry: false })

export async function init(cli: Invocation, folder: string, { yaml }: { yaml?: boolean }): Promise<Answer> {
  const starter = Object.entries(yaml ? STARTERS.yaml : STARTERS.typescript)
  const files = new Map(starter.map(([name, text]) => [join(folder, name), text]))
  const [app = ''] = files.keys()
  try {
    write(folder, files)
  } catch (cause) {
    throw PawlError.is(cause) ? cause : new PawlError('write_failed', messageOf(cause), { cause })
  }

  const { model, baseUrl } = cli.explicit
  const flags = [...(model ? ['--model', model] : []), ...(baseUrl ? ['--base-url', baseUrl] : [])]
  const command = cli.spell('run', app, STARTER_TASK, ...flags)
  return {
    json: { app, files: [...files.keys()], command },
    lines: [[`Wrote ${[...files.keys()].join(', ')}. Try it:`], suggest(command)],
  }
}

function write(folder: string, files: Map<string, string>): void {
  const taken = [...files.keys()].find(exists)
  if (taken) {
    throw new PawlError('file_exists', `${taken} already exists, so nothing was written.`, {
      hint: 'Name another folder: pawl init DIR',
    })
  }
  const ignore = join(folder, '.gitignore')
  if (!exists(ignore)) files.set(ignore, '.env\n.pawl/\nnode_modules/\n')
  mkdirSync(folder, { recursive: true })
  for (const [file, text] of files) writeFileSync(file, text, { flag: 'wx' })
}
