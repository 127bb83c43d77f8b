import { mkdirSync, readdirSync, readlinkSync, realpathSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { relocate } from '../src/plugin/history.ts'
import { programOf } from '../src/rollout/calls.ts'
import { copyWorkspace, isTemporary } from '../src/rollout/workspace.ts'
import { scratch } from './world.ts'

it.each([
  ['make test', 'make'],
  ['cd app && CI=1 timeout 60 ./bin/make 2>&1 && echo "ok; fine"', 'make'],
  ['npm install && make', 'make'],
  ['(cd app; make)\n', 'make'],
  ['make || true', 'true'],
  ['make; echo done', 'echo'],
  ['make | tail', 'tail'],
  ['make &', 'true'],
  ['echo make', 'echo'],
])('the exit status of %j speaks for %s', (command, program) => {
  expect(programOf(command)).toBe(program)
})

it('moves a workspace in the history, and no path that only looks like it', () => {
  const history = [{ text: 'In /app. See "/app/a", /apple, /app.old and /srv/app' }]
  expect(relocate(history, '/app', '/copy')).toEqual([
    { text: 'In /copy. See "/copy/a", /apple, /app.old and /srv/app' },
  ])
})

it('copies a workspace, links its dependencies, and refuses one that is too large', async () => {
  const [source, target] = [realpathSync(scratch()), scratch()]
  mkdirSync(join(source, 'node_modules'))
  writeFileSync(join(source, 'a.txt'), 'a')
  await copyWorkspace(source, target)
  expect(readdirSync(target)).toEqual(['a.txt', 'node_modules'])
  expect(readlinkSync(join(target, 'node_modules'))).toBe(join(source, 'node_modules'))

  truncateSync(join(source, 'a.txt'), 101 * 1024 * 1024)
  await expect(copyWorkspace(source, scratch())).rejects.toMatchObject({ code: 'workspace-too-large' })
})

it('knows which workspaces the sandbox would leave writable', () => {
  expect([isTemporary(scratch()), isTemporary('/usr')]).toEqual([true, false])
})
