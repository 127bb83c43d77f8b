import { isDeepStrictEqual } from 'node:util'
import { PawlError } from '../../../../src/core/errors.ts'
import { formatRows, parseRows, type Row } from './rows.ts'

// No `m` flag: it would also start a line at U+2028, which YAML does not, and an edit may hold one.
const BLOCK =
  /(?<=^\ufeff?|[\r\n])# >>> harness2:managed rev (\S+).*?[\r\n]# <<< harness2:managed[ \t]*(\r\n?|\n|$)/s
const MARKER = /(?<=^\ufeff?|[\r\n])# (>>>|<<<) harness2:managed/g
const NO_ROWS = /(?<=^\ufeff?|[\r\n])\[\s*\][ \t]*(\r\n?|\n)?/

/** The managed block of a patch file, if it has one. */
export function blockOf(patch: string): { revId: string; text: string } | undefined {
  const [text, revId] = BLOCK.exec(patch) ?? []
  return text && revId ? { revId, text } : undefined
}

/** With a marker lost or doubled, a block could be taken to reach over rows of the user's. */
function ownPart(patch: string): string {
  if ((patch.match(MARKER)?.length ?? 0) === (BLOCK.test(patch) ? 2 : 0)) return patch.replace(BLOCK, '')
  throw new PawlError(
    'patch-invalid',
    "The markers of the managed block in the profile's patch file do not pair up.",
    {
      hint: 'Put back the line "# >>> harness2:managed rev …" or "# <<< harness2:managed", or delete the block.',
    },
  )
}

/** The user's own part of a patch file, in a form that dsh can read. */
export function withoutBlock(patch: string): string {
  const own = ownPart(patch)
  return NO_ROWS.test(own) || parseRows(own)?.length !== 0 ? own : `${own}\n[]\n`
}

/** The user's part unchanged, and then the block: last, because the last patch to a row wins. */
export function withBlock(patch: string, title: string, rows: Row[]): string {
  const own = ownPart(patch).replace(NO_ROWS, '')
  const indent = /^( *)-\s/m.exec(own)?.[1] ?? ''
  const lines = [
    `# >>> harness2:managed rev ${title}`,
    '# These rows restate their whole config, and hide changes to the same rows above until the next revision.',
    ...formatRows(rows)
      .trimEnd()
      .split('\n')
      .map((line) => indent + line),
    '# <<< harness2:managed',
    '',
  ]
  if (/[^\r\n\ufeff]$/.test(own)) lines.unshift('')
  const patched = own + lines.join(/\r\n?|\n/.exec(patch)?.[0] ?? '\n')
  if (isDeepStrictEqual(parseRows(patched)?.slice(-rows.length), rows)) return patched
  throw new PawlError('patch-invalid', "Rows can't be added at the end of the profile's patch file.", {
    hint: 'Write it as one YAML list, with a dash before each row.',
  })
}
