import { join } from 'node:path'
import { expect, test } from 'vitest'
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
  ['app.json', json({ roles: { main: { instructions: 7 } } }), /^:6:7: roles.main.instructions: .*string/],
  ['app.json', '{\n  "id": "a"\n  "version": "1"\n}', /^:[23]:\d+: /],
  [
    'app.ts',
    `export default ${json({ roles: { main: { instructions: '', delegates: ['x'] } } })}`,
    /^: roles.main.delegates\[0\]: .*Valid choices: main/,
  ],
  ['app.ts', 'const a: number = 1\nconst b = ;\n', /^:2: .*Unexpected token/],
  [
    'app.ts',
    'const a: number = 1\n\nexport default { id: String(missing(a)) }\n',
    /^:3: missing is not defined/,
  ],
  ['app.ts', 'export const app = {}', /^: .*default export/],
  ['app.mjs', "import 'no-such-package'", /^(:1)?: .*no-such-package/],
  ['app.txt', PLAIN_APP, /^: .*Valid choices: .ts/],
])('a mistake in %s is given with its place: %j', async (file, text, message) => {
  const { pawl, cwd } = project({ [file]: text })
  const { exit, json } = await pawl('run', file, 'Hi', '--json')
  expect([exit, json.error.code]).toEqual([2, 'invalid_app'])
  expect(json.error.message.replace(join(cwd, file), '')).toMatch(message)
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
