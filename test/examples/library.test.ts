import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, it } from 'vitest'
import { scratch } from '../support/runtime.ts'

const root = join(import.meta.dirname, '../..')

it("runs the manual's library program as written, and pays once in two runs", async () => {
  const cwd = scratch()
  const page = readFileSync(join(root, 'docs/api.md'), 'utf8')
  writeFileSync(join(cwd, 'main.mjs'), /```ts\n(.*?)```/s.exec(page)[1])
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(root, join(cwd, 'node_modules/pawl-agent'))

  const run = async () => (await execa('node', ['main.mjs'], { cwd })).stdout
  expect(await run()).toBe('Paid.\ncompleted It is on its way back to you.')
  expect(await run()).toBe('completed It is on its way back to you.')
})
