import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { blocksOf, commandsOf, PAGES, pagesFor, read, root } from './blocks.ts'
import { follow, GIVEN, linkedFolder, programOf, write } from './follow.ts'
import { settingOf } from './settings.ts'

test.each(pagesFor())('%s can be followed', { timeout: 300_000 }, (page) => follow(page))

test.each(pagesFor('ci'))('%s shows commands that are steps of .ci/run', (page) => {
  const blocks = blocksOf(page).filter(({ needs }) => needs === 'ci')
  for (const { command } of blocks.flatMap(commandsOf)) {
    expect(read('.ci/run').split('\n')).toContain(`step ${command.replace(/ +#.*/, '')}`)
  }
})

test("the manual's TypeScript holds under the strictest checks", { timeout: 300_000 }, async () => {
  const folder = linkedFolder()
  for (const page of PAGES) {
    const blocks = blocksOf(page).filter(({ language }) => language === 'ts')
    const programs = blocks.map((it) =>
      it.file ? [it.file, it.text] : [`line-${it.line}.ts`, programOf(it)],
    )
    if (blocks.length)
      write(join(folder, page), {
        ...GIVEN,
        ...(await settingOf(page)).files,
        ...Object.fromEntries(programs),
      })
  }
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    noUncheckedIndexedAccess: true,
    verbatimModuleSyntax: true,
    module: 'nodenext',
    types: ['node'],
    allowImportingTsExtensions: true,
    noEmit: true,
    skipLibCheck: true,
  }
  write(folder, { 'tsconfig.json': JSON.stringify({ compilerOptions }) })
  const checked = await execa(join(root, 'node_modules/.bin/tsc'), { cwd: folder, reject: false })
  expect(checked).toMatchObject({ stdout: '', exitCode: 0 })
})
