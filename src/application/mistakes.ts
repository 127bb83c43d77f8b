import { PawlError } from '../core/errors.ts'
import { pathText } from './schema.ts'

export interface Mistake {
  path: readonly PropertyKey[]
  message: string
}

/** Where an app was read from. */
export interface AppSource {
  file: string
  /** `line:column` of a place in the file. */
  locate?(path: readonly PropertyKey[]): string | undefined
}

export const SOURCE = Symbol.for('pawl.source')

export function sourceOf(app: unknown): AppSource | undefined {
  return (app as { [SOURCE]?: AppSource } | undefined)?.[SOURCE]
}

const MOST_SHOWN = 20

export function invalidApp(source: AppSource | undefined, mistakes: Mistake[]): PawlError {
  const lines = mistakes.slice(0, MOST_SHOWN).map(({ path, message }) => {
    const file = [source?.file, source?.locate?.(path)].filter(Boolean).join(':')
    return [file, pathText(path), message].filter(Boolean).join(': ')
  })
  if (mistakes.length > MOST_SHOWN) lines.push(`And ${mistakes.length - MOST_SHOWN} more.`)
  return new PawlError('invalid_app', lines.join('\n'))
}
