import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadApplication } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { call, openRuntime, scratch } from '../support/runtime.ts'

const page = readFileSync(new URL('../../docs/applications.md', import.meta.url), 'utf8')

test("the manual's YAML app runs as it is written, with commands for its tool and its adoption", async () => {
  const folder = scratch()
  const files = {
    'app.yaml': /```yaml\n(.*?)```/s.exec(page)[1],
    'commits.mjs': 'process.stdin.pipe(process.stdout)',
    'publish.mjs': "import fs from 'node:fs'; fs.appendFileSync('published', fs.readFileSync(0))",
  }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
  const script = [call('commits', { since: 'v1' }), 'todo', 'Faster.']
  const model = scriptedModel(({ tools, step }) => (tools.length ? script[step] : '{"verdict": "pass"}'))

  const runtime = await openRuntime({ model })
  const { id, pending } = await runtime.run(await loadApplication(join(folder, 'app.yaml')), 'Notes since v1')
  await runtime.approve(id, pending[0].id)
  expect((await runtime.resume(id)).output).toBe('Faster.')
  expect(model.requests[1].prompt.at(-1).content[0].output.value).toBe('{"since":"v1"}')
  expect(JSON.parse(readFileSync(join(folder, 'published'), 'utf8'))).toMatchObject({ content: 'Faster.' })
})
