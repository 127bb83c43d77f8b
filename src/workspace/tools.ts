import * as z from 'zod'
import type { Action } from '../application/actions.ts'
import type { ToolDefinition } from '../application/definition.ts'
import type { Abortable } from '../core/attempt.ts'
import type { WorkspaceDeclaration } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { clip } from '../core/json.ts'
import { withExtras, withFiles } from '../core/rich-result.ts'
import { LINK, parentsOf } from '../core/tree.ts'
import { programOf } from '../improve/cycle/program.ts'
import { isText } from './diff.ts'
import type { Workspace } from './workspace.ts'

type WorkspaceTool = ToolDefinition & Pick<Action, 'inWorkspace'>

/** The time to bring a copy up to date before a command, and to read it afterwards. */
const HANDLING = 120_000

/** To the world outside, a change to the private copy is no effect: it may be done again, or rewound. */
const define = <Input>({
  run,
  ...rest
}: {
  description: string
  input: z.ZodType<Input>
  run(input: Input, workspace: Workspace, abortable: Abortable): Promise<unknown>
}): WorkspaceTool => ({ ...rest, effect: 'read', inWorkspace: run })

const refusal = (message: string) => new PawlError('invalid_arguments', message)
const path = z.string().describe('From the top of the workspace')

const LINES = 500
const MATCHES = 200
const PICTURES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
  pdf: 'application/pdf',
}

async function bytesAt({ state, bodies }: Workspace, at: string): Promise<Buffer> {
  const file = state.tree.get(at)
  if (!file) throw refusal(`There is no file ${at || '.'}. Use search_files to see what there is.`)
  return bodies.get(file)
}

function textAt(bytes: Buffer, at: string): string {
  if (!isText(bytes)) throw refusal(`${at} is not UTF-8 text.`)
  return String(bytes)
}

function save({ state: { tree }, bodies, skips, isProtected }: Workspace, at: string, text: string): unknown {
  if (isProtected(at)) throw refusal(`${at} is protected, and can't be changed.`)
  if (at && skips(at)) throw refusal(`${at} is ignored, so it would be no part of your result.`)
  const before = tree.get(at)
  const file = parentsOf(at).find((parent) => tree.has(parent))
  if (file) throw refusal(`${file} is a file, not a folder.`)
  if (!before && (!at || [...tree.keys()].some((other) => other.startsWith(`${at}/`)))) {
    throw refusal(`${at || '.'} is a folder.`)
  }
  if (at.split('/').some((name) => Buffer.byteLength(name) > 255)) throw refusal('That name is too long.')
  const after = bodies.put(Buffer.from(text), before?.mode ?? '100644')
  return withExtras(`Saved ${at}.`, { changes: [{ path: at, before, after }] })
}

const readFile = define({
  description: 'Read a text file, an image or a PDF.',
  input: z.object({ path, line: z.int().min(1).optional().describe('The line to start from') }),
  async run({ path, line = 1 }, workspace) {
    const name = await workspace.resolve(path)
    const data = await bytesAt(workspace, name)
    const mediaType = PICTURES[/\.(png|jpe?g|gif|webp|pdf)$/.exec(name.toLowerCase())?.[1] ?? '']
    if (mediaType && !isText(data)) return withFiles('', [{ name, mediaType, data }])
    const lines = textAt(data, name).split(/(?<=\n)/)
    const next = line + LINES
    const rest = next <= lines.length ? `[It has ${lines.length} lines. Go on from line ${next}.]` : ''
    return lines.slice(line - 1, next - 1).join('') + rest
  },
})

const searchFiles = define({
  description: 'Find the lines that hold a text, in any letter case. With no text, list the files.',
  input: z.object({ text: z.string().optional(), path: path.optional().describe('A folder or a file') }),
  async run({ text, path = '' }, { resolve, state, bodies }, { signal }) {
    const at = await resolve(path)
    const found: string[] = []
    for (const [name, file] of [...state.tree].sort(([a], [b]) => (a < b ? -1 : 1))) {
      if (at && !`${name}/`.startsWith(`${at}/`)) continue
      signal.throwIfAborted()
      if (!text) found.push(name)
      else if (file.mode !== LINK) found.push(...linesWith(text.toLowerCase(), name, await bodies.get(file)))
      if (found.length > MATCHES)
        return [...found.slice(0, MATCHES), '[There are more. Narrow the search.]'].join('\n')
    }
    return found.join('\n') || 'Nothing found.'
  },
})

function linesWith(text: string, name: string, bytes: Buffer): string[] {
  return (isText(bytes) ? String(bytes).split('\n') : [])
    .flatMap((line, index) =>
      line.toLowerCase().includes(text) ? `${name}:${index + 1}: ${clip(line.trim(), 200)}` : [],
    )
    .slice(0, MATCHES + 1)
}

const editFile = define({
  description: 'Replace one piece of a file.',
  input: z.object({
    path,
    old_text: z.string().min(1).describe('Exactly as it is in the file, where it must occur once'),
    new_text: z.string(),
  }),
  async run({ path, old_text, new_text }, workspace) {
    const at = await workspace.resolve(path)
    const text = textAt(await bytesAt(workspace, at), at)
    // Models write \n, whatever the file has.
    const windows = text.includes('\r\n') && !/(?<!\r)\n/.test(text)
    const [old = '', now] = [old_text, new_text].map((it) => (windows ? it.replace(/\r?\n/g, '\r\n') : it))
    const index = text.indexOf(old)
    if (index < 0) throw refusal(`old_text does not occur in ${at}.`)
    if (text.includes(old, index + 1))
      throw refusal(`old_text occurs more than once in ${at}. Give more of it.`)
    return save(workspace, at, text.slice(0, index) + now + text.slice(index + old.length))
  },
})

const writeFile = define({
  description: 'Create a file, or replace the whole of one.',
  input: z.object({ path, content: z.string() }),
  run: async ({ path, content }, workspace) => save(workspace, await workspace.resolve(path), content),
})

const shell = define({
  description: 'Run a command with sh, at the top of the workspace. Nothing that it starts outlives it.',
  input: z.object({ command: z.string() }),
  async run({ command }, workspace, { signal }) {
    const { exitCode, output, changes, undone } = await workspace.run(['sh', '-c', command], signal)
    const lines = [
      exitCode === undefined ? 'It ran out of time, and was ended.' : `Exit code ${exitCode}.`,
      undone.length &&
        `These are protected, or link outside, and were put back: ${clip(undone.join(', '), 500)}`,
      output,
    ]
    const program = clip(programOf(command), 100)
    return withExtras(lines.filter(Boolean).join('\n'), { changes, command: { program, ok: exitCode === 0 } })
  },
})

export function workspaceTools({ sandbox, timeout }: WorkspaceDeclaration): Record<string, WorkspaceTool> {
  return {
    read_file: readFile,
    search_files: searchFiles,
    edit_file: editFile,
    write_file: writeFile,
    shell: { ...shell, timeout: timeout + HANDLING, effect: sandbox === 'none' ? 'write' : 'read' },
  }
}
