import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Command } from 'commander'
import { ApplicationRuntime } from 'pawl-agent'
import ts from 'typescript'
import { expect, test } from 'vitest'
import { declareCommands } from '../../src/cli/commands.ts'
import { project } from '../cli/pawl.ts'
import { openRuntime } from '../support/runtime.ts'
import { PAGES, read, root } from './blocks.ts'

const sorted = (names) => [...new Set(names)].sort()
const all = (text, pattern) => Array.from(text.matchAll(pattern), ([whole, group = whole]) => group)

/** The cells of the tables between a heading and the next of its rank or above. */
function rowsUnder(page, heading) {
  const [, rest] = read(page).split(`\n${heading}\n`)
  const [section] = rest.split(new RegExp(`^#{1,${heading.indexOf(' ')}} `, 'm'))
  return all(section, /^\|(.*)\|$/gm).map((row) => row.split('|'))
}

test('the CLI reference has every verb and flag, and no other', async () => {
  const program = new Command()
  declareCommands(program, () => async () => {})
  const verbsOf = (command, words = []) =>
    command.commands.length
      ? command.commands.flatMap((child) => verbsOf(child, [...words, child.name()]))
      : [words.join(' '), ...command.options.map(({ long }) => `${words.join(' ')} ${long}`)]

  const verbsIn = (text) => all(text, /`((?:harness )?[a-z]+)/g)
  const flagsIn = (text) => all(text, /--[a-z][a-z-]*/g)
  const usage = (span) =>
    verbsIn(span).flatMap((verb) => [verb, ...flagsIn(span).map((flag) => `${verb} ${flag}`)])
  const listed = rowsUnder('docs/cli.md', '## Verbs').flatMap(([first, second]) =>
    first.startsWith(' `--')
      ? verbsIn(second).flatMap((verb) => flagsIn(first).map((flag) => `${verb} ${flag}`))
      : all(first, /`.*?`/g).flatMap(usage),
  )
  expect(sorted(listed)).toEqual(sorted(verbsOf(program)))

  const common = rowsUnder('docs/cli.md', '## Common flags').flatMap(([first]) => flagsIn(first))
  const { stdout: help } = await project().pawl('--help')
  expect(sorted(common)).toEqual(sorted(all(help, /^ {2}(?:-\w, )?(--[a-z-]+)/gm)))
})

test('the API reference has every method, and no other', async () => {
  const { constructor: _, ...methods } = Object.getOwnPropertyDescriptors(ApplicationRuntime.prototype)
  const harness = Object.keys((await openRuntime()).harness).map((name) => `harness.${name}`)
  const listed = rowsUnder('docs/api.md', '## Methods').flatMap(([first]) => all(first, /`([\w.]+)\(/g))
  expect(sorted(listed)).toEqual(sorted([...Object.keys(methods), ...harness]))
})

const entries = Object.entries(JSON.parse(read('package.json')).exports).filter(([, { types }]) => types)

test.each(entries)('the API reference has every export of %s, and no other', (entry, { types }) => {
  const file = join(root, types)
  const program = ts.createProgram([file], { noResolve: true, noLib: true, types: [] })
  const checker = program.getTypeChecker()
  const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))

  const rows = rowsUnder('docs/api.md', `### \`${join('pawl-agent', entry)}\``)
  const listed = rows.flatMap(([first, , third = '']) => all(first + third, /`(\w+)/g))
  expect(sorted(listed)).toEqual(sorted(exported.map(({ name }) => name)))
})

test('the page on events has every type of record, and no other', () => {
  const [table] = /^\| About .*?\n\n/ms.exec(read('docs/events.md'))
  const listed = all(table, /`([a-z.]+)`/g).map((type) => type.replace(/^\./, 'run.'))
  expect(sorted(listed)).toEqual(sorted(all(read('src/core/records.ts'), /type: '([a-z]+\.[a-z]+)'/g)))
})

const anchorsOf = (page) =>
  all(read(page), /^#+ (.*)$/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

test('every link in the manual leads somewhere', () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page
        return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor))
      })
      .map(([link]) => `${page} ${link}`),
  )
  expect(broken).toEqual([])
})

test('the README lists every page', () => {
  const listed = rowsUnder('README.md', '## Manual').flatMap(([first]) => all(first, /\((docs\/.*?)\)/g))
  expect(sorted(['README.md', ...listed])).toEqual(sorted(PAGES))
})
