import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { startModelServer } from 'pawl-agent/testing'
import { expect, onTestFinished, test } from 'vitest'
import { call, scratch } from '../support/runtime.ts'

const root = join(import.meta.dirname, '../..')
const read = (page) => readFileSync(join(root, page), 'utf8')

test("the README's app runs as written, and adopts once", async () => {
  const folder = scratch()
  const inFolder = execa({ cwd: folder })
  writeFileSync(join(folder, 'app.ts'), /```ts\n(.*?)```/s.exec(read('README.md'))[1])
  await inFolder`git init --quiet`
  await inFolder`git -c user.name=test -c user.email=test@example.com commit --allow-empty -m Faster`

  const server = await startModelServer(({ system, step, prompt }) => {
    if (system.includes('verdict')) return '{"verdict":"pass","reason":"It is."}'
    return [call('commits'), 'TODO', JSON.stringify(prompt).includes('Faster') && 'It is faster.'][step]
  })
  onTestFinished(() => server.close())
  const run = ['run', 'app.ts', 'Notes for 1.3', '--id', 'notes-1.3', '--base-url', server.url]
  for (let times = 0; times < 2; times++) {
    expect((await inFolder('node', [join(root, 'dist/cli/main.js'), ...run])).stdout).toBe('It is faster.')
  }
  expect(readFileSync(join(folder, 'NOTES.md'), 'utf8')).toBe('It is faster.')
})

const anchorsOf = (file) =>
  Array.from(readFileSync(file, 'utf8').matchAll(/^#+ (.*)$/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )

test('every link in the manual leads somewhere', () => {
  const docs = readdirSync(join(root, 'docs')).filter((name) => name.endsWith('.md'))
  const broken = ['README.md', ...docs.map((name) => `docs/${name}`)].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const file = path ? join(root, dirname(page), path) : join(root, page)
        return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor))
      })
      .map(([link]) => `${page} ${link}`),
  )
  expect(broken).toEqual([])
})
