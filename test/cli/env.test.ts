import { expect, test } from 'vitest'
import { modelServer, PLAIN_APP, project } from './pawl.ts'

const sent = ({ requests }) => requests.map(({ body, headers }) => [body.model, headers.authorization])

test('the real environment beats the .env here, which beats the one beside the app', async () => {
  const server = await modelServer(['Hello'])
  const files = {
    'bot/app.yaml': PLAIN_APP,
    '.env': '\ufeffPAWL_API_KEY="here"\r\n  # a comment\r\nexport PAWL_MODEL=here\r\n',
    'bot/.env': `PAWL_API_KEY=beside\nPAWL_MODEL=beside\n  \nPAWL_BASE_URL=${server.url}`,
  }
  await project(files, { PAWL_MODEL: 'real' }).pawl('run', 'bot/app.yaml', 'Hi')
  expect(sent(server)).toEqual([['real', 'Bearer here']])
})

test('a resumed run reads the .env beside its app', async () => {
  const server = await modelServer(['Hello'])
  const { pawl } = project({ 'bot/app.yaml': PLAIN_APP, 'bot/.env': 'PAWL_API_KEY=beside' })
  await pawl('run', 'bot/app.yaml', 'Hi', '--id', 'r', '--detach', '--model', 'm', '--base-url', server.url)
  await pawl('resume', 'r')
  expect(sent(server)).toEqual([['m', 'Bearer beside']])
})

test('a .env that is not UTF-8 is named, and a folder of that name is passed over', async () => {
  const wide = await project({ '.env': Buffer.from('\ufeffA=1', 'utf16le') }).pawl('list')
  expect([wide.exit, wide.stderr]).toEqual([2, expect.stringMatching(/\.env: .*utf-8/)])
  expect((await project({ '.env/pyvenv.cfg': '' }).pawl('list')).exit).toBe(0)
})
