import { messageOf, PawlError } from '../core/errors.ts'

export const codeOf = (error: unknown) => String((error as { code?: string }).code)

const THEN_RESUME = 'Nothing that was stored is lost. Resume any run that was under way.'

/** By the codes of SQLite and of the system. SQLite reports a quota or a size limit as a failed write. */
const CAUSES: [pattern: RegExp, code: string, what: string, hint: string][] = [
  [/CORRUPT|NOTADB/, 'store_corrupt', 'is damaged, or is no store', 'Check the path, or restore a backup.'],
  [
    /FULL|IOERR_(WRITE|SHMSIZE)|ENOSPC|EDQUOT|EFBIG/,
    'store_unavailable',
    "can't grow",
    `Its disk may be full, or a quota reached. Make room. ${THEN_RESUME}`,
  ],
  [
    /READONLY|CANTOPEN|EACCES|EPERM|EROFS/,
    'store_unavailable',
    "can't be written",
    `This user needs write access to it, to its folder, and to the files beside it. ${THEN_RESUME}`,
  ],
  [/BUSY/, 'store_unavailable', 'is locked', `End the program that holds its lock. ${THEN_RESUME}`],
]

export function storeError(file: string, cause: unknown): PawlError {
  if (PawlError.is(cause)) return cause
  const [, code = 'store_unavailable', what = "can't be used", hint] =
    CAUSES.find(([pattern]) => pattern.test(codeOf(cause))) ?? []
  return new PawlError(code, `The store ${file} ${what}: ${messageOf(cause)}.`, { cause, hint })
}
