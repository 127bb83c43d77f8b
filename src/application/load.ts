import { readFile, stat } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { homedir } from 'node:os'
import { dirname, extname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { decode } from '../core/decode.ts'
import { choices, messageOf, PawlError } from '../core/errors.ts'
import { checkSize } from '../core/json.ts'
import type { Application } from './definition.ts'
import { locateInCode } from './locate.ts'
import { type AppSource, SOURCE } from './mistakes.ts'

type Reader = (file: string) => Promise<{ app: unknown; locate?: AppSource['locate'] }>

const READERS: Record<string, Reader> = {
  '.ts': importCode,
  '.mts': importCode,
  '.js': importCode,
  '.mjs': importCode,
  '.yaml': readData,
  '.yml': readData,
  '.json': readData,
}

/** Reads an app file. Its commands run in its folder, and its mistakes are reported with their place in it. */
export async function loadApplication(path: string): Promise<Application> {
  const file = resolve(path)
  const read = READERS[extname(file).toLowerCase()]
  if (!read) {
    throw new PawlError(
      'invalid_app',
      `${file}: This is no kind of app file. ${choices(Object.keys(READERS))}`,
    )
  }
  try {
    const stats = await stat(file)
    if (!stats.isFile()) throw new Error('It is not a file.')
    checkSize('app file', stats.size)
    const { app, locate } = await read(file)
    if (typeof app !== 'object' || !app || Array.isArray(app)) {
      throw new Error(
        'Expected an app, with an id, a version and roles. In code, make it the default export.',
      )
    }
    return Object.assign({ ...app }, { [SOURCE]: { file, locate } }) as unknown as Application
  } catch (cause) {
    if (PawlError.is(cause, 'invalid_app')) throw cause
    const code = PawlError.is(cause) ? cause.code : 'invalid_app'
    // Node and the compiler each end their message with the file's name again.
    const message = messageOf(cause).replace(/\s*\n(Require stack:.*| \S+:\d+:\d+)$/s, '')
    throw new PawlError(code, `${file}${lineIn(file, cause)}: ${message}`, { cause })
  }
}

/** The line at which an app's own code threw. Compiling it keeps lines, but not columns. */
function lineIn(file: string, error: unknown): string {
  const [, ...mentions] = String((error as Error | undefined)?.stack).split(file)
  return mentions.map((after) => /^:\d+/.exec(after)?.[0]).find(Boolean) ?? ''
}

async function importCode(file: string): ReturnType<Reader> {
  const { createJiti } = await import('jiti')
  // An app finds the Pawl that runs it, even in a folder that has not installed it.
  const ours = (module: string) =>
    fileURLToPath(new URL(`../${module}${extname(import.meta.url)}`, import.meta.url))
  const jiti = createJiti(file, {
    alias: {
      'pawl-agent/testing': ours('testing/index'),
      'pawl-agent/server': ours('server/index'),
      'pawl-agent/worker': ours('workers/index'),
      'pawl-agent': ours('index'),
      ...zodFor(file),
    },
    interopDefault: false,
    nativeModules: ['pawl-agent', 'zod'],
    // By default compiled code is kept in the temporary folder, where another user could replace it.
    fsCache: join(homedir(), '.cache', 'pawl', 'apps'),
  })
  const { default: app } = await jiti.import<{ default?: unknown }>(file)
  return { app, locate: (path) => locateInCode(jiti, file, path) }
}

/** An app that has no zod of its own borrows ours. */
function zodFor(file: string): { zod?: string } {
  try {
    createRequire(file).resolve('zod')
    return {}
  } catch {
    return { zod: dirname(createRequire(import.meta.url).resolve('zod')) }
  }
}

async function readData(file: string): ReturnType<Reader> {
  const { parseApp } = await import('./yaml.ts')
  const { app, locate } = parseApp(file, decode(await readFile(file)))
  if (app?.model?.script) app.model = (await import('./script.ts')).scriptedModelOf(app, { file, locate })
  return { app, locate }
}
