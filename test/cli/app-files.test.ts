import { join } from 'node:path'
import { ApplicationRegistry } from 'pawl-agent'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { PLAIN_APP, project } from './pawl.ts'

const json = (app) => JSON.stringify({ id: 'a', version: '1', ...app }, null, 2)

test.each([
  [
    'app.yaml',
    `${PLAIN_APP}    tool: [a]\n`,
    /^:6:5: roles.main.tool: Unknown key. Valid choices: instructions, tools/,
  ],
  [
    'app.yaml',
    `${PLAIN_APP}    tools: [serch]\ntools:\n  search: { command: [x] }\n`,
    /^:6:13: roles.main.tools\[0\]: .*Valid choices: search/,
  ],
  [
    'app.yaml',
    `${PLAIN_APP}tools:\n  a: { command: [x], effect: raed }\n`,
    /^:7:22: tools.a.effect: .*read.*idempotent.*write/,
  ],
  ['app.yaml', `${PLAIN_APP}id: again\n`, /^:6:1: .*unique/],
  [
    'app.yaml',
    `${PLAIN_APP}model:\n  script:\n    - cals: []\n`,
    /^:8:7: model.script\[0\].cals: Unknown key. Valid choices: text/,
  ],
  ['app.yaml', '', /^: Expected an app/],
  ['app.yaml', PLAIN_APP.replace('Help.', 'Help with order #1042.'), /^:5:34: .*starts a comment/],
  ['app.json', json({ roles: { main: { instructions: 7 } } }), /^:6:7: roles.main.instructions: .*string/],
  ['app.json', '{\n  "id": "a"\n  "version": "1"\n}', /^:[23]:\d+: /],
  [
    'app.ts',
    `export default ${json({ roles: { main: { instructions: '', delegates: ['x'] } } })}`,
    /^:8:9: roles.main.delegates\[0\]: .*Valid choices: main/,
  ],
  [
    'app.ts',
    `import { defineApplication, tool } from 'pawl-agent'
const pay = tool({
  effect: 'writes',
  run() {},
} as never)
const app = defineApplication({ id: 'a', version: '1', roles: { a: { instructions: '' } }, tools: { pay } })
export default app`,
    /^:3:3: tools.pay.effect: /,
  ],
  ['app.ts', 'const a: number = 1\nconst b = ;\n', /^:2: .*Unexpected token$/],
  [
    'app.ts',
    'const a: number = 1\n\nexport default { id: String(missing(a)) }\n',
    /^:3: missing is not defined/,
  ],
  ['app.ts', 'export const app = {}', /^: .*default export/],
  ['app.mjs', "\nimport 'no-such-package'", /^:2: .*no-such-package'$/],
  ['app.txt', PLAIN_APP, /^: .*Valid choices: .ts/],
])('a mistake in %s is given with its place: %j', async (file, text, message) => {
  const { pawl, cwd } = project({ [file]: text })
  const { exit, json } = await pawl('run', file, 'Hi', '--json')
  expect([exit, json.error.code]).toEqual([2, 'invalid_app'])
  expect(json.error.message.replace(join(cwd, file), '')).toMatch(message)
})

test.each([
  [{ checks: [{ id: 'a', notMatch: '/TODO/i' }] }, /notMatch: Leave off the slashes/],
  [{ checks: [{ id: 'a', notMatch: '\bTODO\b' }] }, /notMatch: .*backspace/],
  [{ checks: [{ id: 'a', schema: { priority: 'number' } }] }, /schema: Expected a schema/],
  [{ tools: { a: { input: { order: z.string() }, run() {} } } }, /input: Expected a schema/],
  [{ tools: { a: { input: z.string(), run() {} } } }, /input: .*as an object/],
  [{ roles: { main: { instructions: '', tools: ['workspace'] } } }, /Give the app `workspace/],
  [{ tools: { a: { command: ['node tool.mjs'] } } }, /command: Give each word as an item/],
  [{ tools: { a: { command: ['a'], timeout: '30s' } } }, /timeout: .*milliseconds/],
])('a slip that would pass unnoticed until a run is refused: %#', async (parts, message) => {
  const app = { id: 'a', version: '1', roles: { main: { instructions: '' } }, ...parts }
  await expect(new ApplicationRegistry().register(app)).rejects.toThrow(message)
})

test('a path or a promise in place of an app is told how to load it', async () => {
  for (const app of ['app.yaml', Promise.resolve({})]) {
    await expect(new ApplicationRegistry().register(app)).rejects.toThrow(/await loadApplication/)
  }
})

test('a change far into long instructions is shown', async () => {
  const app = (word) =>
    `${PLAIN_APP.replace('Help.', `${'Help. '.repeat(50)}Be ${word}.`)}model: { script: [Hi] }`
  const { pawl, write } = project({ 'app.yaml': app('brief') })
  await pawl('run', 'app.yaml', 'Hi', '--id', 'r', '--detach')
  write('app.yaml', app('thorough'))
  expect((await pawl('resume', 'r')).stderr).toMatch(/instructions: ….*Be brief\." → ….*Be thorough\."/)
})

test('an app file saved on Windows is the same app', async () => {
  const text = `${PLAIN_APP.replace('Help.', '|\n      Help.\n      Be brief.')}model: { script: [Hello] }\n`
  const { pawl } = project({ 'app.yaml': text, 'APP.YML': `\ufeff${text.replaceAll('\n', '\r\n')}` })
  await pawl('run', 'app.yaml', 'Hi', '--id', 'r', '--detach')
  expect((await pawl('resume', 'r', '--app', 'APP.YML')).stdout).toBe('Hello\n')
})

test("an app's own zod comes before Pawl's", async () => {
  const { pawl } = project({
    'node_modules/zod/index.js': "exports.z = 'mine'",
    'app.ts': `import { z } from 'zod'
      import { scriptedModel } from 'pawl-agent/testing'
      export default { ...${json({ roles: { main: { instructions: '' } } })}, model: scriptedModel([z]) }`,
  })
  expect((await pawl('run', 'app.ts', 'Hi')).stdout).toBe('mine\n')
})

test("a command's numbers reach it as they were typed, and a comment may follow a text", async () => {
  const { pawl } = project({
    'app.yaml': `${PLAIN_APP.replace('Help.', 'Help. # for now')}model: { script: [Hi] }
checks: [{ id: a, command: [sh, -c, 'echo "$@"; exit 1', sh, 3.10, 0644, 12345678901234567890] }]`,
  })
  expect((await pawl('run', 'app.yaml', 'Hi')).stderr).toContain('3.10 0644 12345678901234567890')
})

test('text that YAML takes for a key is told to use quotes', async () => {
  const { pawl } = project({ 'app.yaml': PLAIN_APP.replace('Help.', 'Rule: be kind') })
  expect((await pawl('run', 'app.yaml', 'Hi')).stderr).toMatch(/app.yaml:5:19: .*inside quotes/s)
})

test('an app can import every entry of the package', async () => {
  const { pawl } = project({
    'app.ts': `import { serve } from 'pawl-agent/server'
      import { scriptedModel } from 'pawl-agent/testing'
      import { startWorker } from 'pawl-agent/worker'
      const model = scriptedModel([typeof serve + typeof startWorker])
      export default { ...${json({ roles: { main: { instructions: '' } } })}, model }`,
  })
  expect((await pawl('run', 'app.ts', 'Hi')).stdout).toBe('functionfunction\n')
})
