import { expect, test } from 'vitest'
import { pawl, project, scriptedApp } from './pawl.ts'

// How long a command takes to start is a benchmark. What it loads, which decides that, can be tested.

const asModule = (source) => `data:text/javascript,${encodeURIComponent(source)}`
const HOOKS = `import { writeSync } from 'node:fs'
  export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context))`
const LIST_IMPORTS = `import { register } from 'node:module'; register(${JSON.stringify(asModule(HOOKS))})`

test.each([['--help'], ['list'], ['show r']])('pawl %s loads nothing that only a run needs', async (line) => {
  const folder = project({ 'app.mjs': scriptedApp(['Hello']) })
  await folder.pawl('run', 'app.mjs', 'Hi', '--id', 'r')
  const { exit, stderr } = await pawl(line.split(' '), {
    cwd: folder.cwd,
    node: ['--import', asModule(LIST_IMPORTS)],
  })
  expect([exit, stderr]).toEqual([0, expect.stringContaining('cli/main.js')])
  const heavy = /node_modules\/(?!canonicalize)|chunks\/(?!runtime|rolldown-runtime)/
  expect(stderr.split('\n').filter((url) => heavy.test(url))).toEqual([])
})
