import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export const root = join(import.meta.dirname, '../..')
export const read = (page) => readFileSync(join(root, page), 'utf8')

export const PAGES = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
  (name) => name.endsWith('.md'),
)

/** `ci` marks commands that are steps of .ci/run. Each other word is a kind of test. */
const NEEDS = ['postgres', 'sandbox', 'dsh', 'install', 'ci']

/**
 * A page's examples. A fence names its language, and then may name a file to write and what it needs, as in
 * ```yaml app.yaml sandbox. `text` marks output and diagrams, which are not examples.
 */
export function blocksOf(page) {
  // Its commands are the measurements themselves, which take a quiet machine or a real model.
  if (page === 'docs/benchmarks.md') return []
  const source = read(page)
  return [...source.matchAll(/^( *)(```+|~~~+)([^\n]*)\n(.*?)^\1\2$/gms)]
    .map(({ 3: info, 4: text, index }) => {
      const [language, ...words] = info.split(' ')
      const needs = words.find((word) => NEEDS.includes(word))
      const file = words.find((word) => word !== needs)
      return { language, file, needs, text, line: source.slice(0, index).split('\n').length }
    })
    .filter(({ language }) => language !== 'text')
}

/** The pages that a kind of test has to follow. `npm test` is the kind with no name. */
export const pagesFor = (kind = undefined) =>
  PAGES.filter((page) => blocksOf(page).some(({ needs }) => needs === kind))

/** The commands of an `sh` block, or of a `console` block with the output that it shows for each. */
export function commandsOf({ language, text }) {
  const parts = language === 'sh' ? text.split(/(?<!\\)\n/) : text.split(/^\$ /m)
  return parts.filter(Boolean).map((part) => {
    const [command, ...shown] = part.trimEnd().split(/(?<!\\)\n/)
    return { command, shown: shown.join('\n') }
  })
}
