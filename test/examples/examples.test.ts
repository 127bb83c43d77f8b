import { startModelServer } from 'pawl-agent/testing'
import { expect, it, onTestFinished } from 'vitest'
import { call } from '../support/runtime.ts'
import { example } from './support.ts'

it('publishes the repaired draft once, though killed as the blog accepts it', async () => {
  const output = await example('publish-once')
  expect(output).toMatch(/SIGKILL.*completed/s)
  expect(output).toContain('Posts on the blog: 1\n  Version 2.4 exports to CSV, and searches twice as fast.')
})

it('takes another model by flag', async () => {
  const server = await startModelServer([
    call('submit_candidate', { content: '2.4, from a server' }),
    call('submit_task_report', { selected: 'c1' }),
  ])
  onTestFinished(() => server.close())
  expect(await example('publish-once', '--model', 'any', '--base-url', server.url)).toContain(
    'Posts on the blog: 1\n  2.4, from a server',
  )
})

it('pays the one refund that was approved, at the amount shown', async () => {
  const output = await example('refund')
  expect(output).toMatch(/approval-\d+: {"order":"A-1","cents":4200}\n.*"A-2".*blocked/s)
  expect(output.match(/is not pending/g)).toHaveLength(1)
  expect(output.split('Payments:\n')[1].trim()).toBe('{"order":"A-1","cents":4200}')
}, 120_000)

it.each(['publish-once', 'refund', 'fix-repository'])(
  '%s says what to do about a missing key',
  async (name) => {
    await expect(example(name, '--model', 'anthropic/any')).rejects.toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Set ANTHROPIC_API_KEY.*\n$/),
      stderr: expect.stringMatching(/^\nThe example ends here: .*\n$/),
    })
  },
)
