import { expect, it } from 'vitest'
import { example } from './support.ts'

it('fixes the repository, after a time-out and an attempt on the tests', async () => {
  const output = await example('fix-repository')
  expect(output).toMatch(/ran out of time.*put back: test\/total.test.mjs.*check failed.*check passed/s)
  expect(output.match(/^diff --git .*/gm)).toEqual(['diff --git a/src/total.mjs b/src/total.mjs'])
  expect(output.split('is now:')[1]).toContain('item.cents * item.quantity')
})
