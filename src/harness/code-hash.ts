import { readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import type { Binding } from '../application/bind.ts'
import { hashOf } from '../core/hash.ts'

const SCRIPT = /\.([cm]?[jt]s|py|rb|sh)$/
const RELATIVE_IMPORT = /\b(?:from|import|require)[\s(]*['"](\.[^'"\n]*)['"]/g
const ENDINGS = ['', '.ts', '.js', '/index.ts', '/index.js']

/** The config hash leaves code out, yet a score from before a change to the grader or a tool is no score now. */
export async function codeHash({ app, file }: Binding): Promise<string> {
  const roles = Object.values(app.roles)
  const checks = [...(app.checks ?? []), ...roles.flatMap((role) => role.checks ?? [])]
  const questions = roles.map(({ askHuman }) => askHuman ?? {})
  const parts = [{ grade: app.grade }, ...Object.values(app.tools ?? {}), ...questions, ...checks].flatMap(
    Object.values,
  )
  const functions = parts.filter((part) => typeof part === 'function').map(String)
  const words = parts.filter(Array.isArray).flat()
  const scripts = words.filter((word) => SCRIPT.test(word)).map((word) => resolve(dirname(file ?? '.'), word))
  return hashOf([functions, words, await sourcesOf(file ? [file, ...scripts] : scripts)])
}

/** The text of these files, and of all that they import by a relative path, however indirectly. */
async function sourcesOf(files: string[]): Promise<string[]> {
  const sources: string[] = []
  const paths = new Set(files)
  for (const path of paths) {
    const source = await readFile(path, 'utf8').catch(() => undefined)
    if (source === undefined) continue
    sources.push(source)
    for (const [, name = ''] of source.matchAll(RELATIVE_IMPORT)) {
      const target = resolve(dirname(path), name)
      for (const ending of ENDINGS) paths.add(target + ending)
      paths.add(target.replace(/js$/, 'ts'))
    }
  }
  return sources
}
