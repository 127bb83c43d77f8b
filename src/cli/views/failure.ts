import type { Failure } from '../../core/errors.ts'
import { dim, type Line, red, splitLines } from '../text.ts'

export function failureLines({ code, message, hint }: Failure): Line[] {
  const [first, ...rest] = splitLines(message)
  return [
    [red(`${code}: `), first],
    ...rest.map((line) => ['  ', line]),
    ...(hint ? splitLines(hint).map((line) => ['  ', dim(line)]) : []),
  ]
}
