import Sqlite from 'better-sqlite3'
import { tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { announcer, TASK } from '../../examples/reference/app.ts'
import { SCRIPT } from '../../examples/reference/script.ts'
import { call, openRuntime } from '../support/runtime.ts'
import { REFUND, releaseNotes, shop, simpleApp, wordByWord } from './apps.ts'
import { confirm, follow, openPage, press, see } from './browser.ts'
import { eventually, gate, openServer } from './server.ts'
import { CURE, EDITS, TICKETS, triage } from './triage.ts'

const region = (page, name) => page.getByRole('region', { name })

test('follows the reference app live, and shows why its result was accepted', async () => {
  const [drafted, spoken] = [gate(), gate()]
  const script = async ({ step }) => {
    if (step === 2) await drafted.opened
    return step === 5 ? { ...SCRIPT[5], text: 'I left a gap there.' } : SCRIPT[step]
  }
  const model = wordByWord(scriptedModel(script), (word) => word === 'there.' && spoken.opened)
  const site = new Sqlite(':memory:')
  const { url, post } = await openServer({ applications: [announcer(site)], model })
  const page = await openPage(url)
  await see(page, 'No runs yet')
  expect(page.url()).not.toContain('token')

  await post('runs', { task: TASK })
  await follow(page, TASK)
  await see(page, 'Progress, revision 1')
  expect(await page.getByText('Candidate c1 saved').count()).toBe(0)
  drafted.open()
  await see(page, 'c2 failed')
  await see(page.locator('.writing'), 'I left a gap')
  spoken.open()
  await see(region(page, 'Result'), 'Meet Lantern: 40 hours of light, for $49.')
  expect(await page.locator('.writing').count()).toBe(0)

  await follow(page, 'Calls fork_candidate')
  await page.getByText('Exact request').click()
  await see(page, 'You write short announcements.')

  await follow(page, 'Accepted: c3 passed 3 rules')
  await see(page.locator('del'), 'TODO')
  expect(await page.locator('ins mark').allTextContents()).toEqual(['40'])
  expect(await page.locator('.lineage path').count()).toBe(1)
  await follow(page.getByRole('navigation', { name: 'Lineage' }), 'c2')
  await see(region(page, 'Verdicts').locator('.verdict', { hasText: 'no-placeholder' }), 'fail')

  await follow(page, 'progress')
  await see(page.locator('ins'), 'Blocker: c2 is unfinished.')
  await page.reload()
  await see(page.locator('del'), 'Phase: drafting')
  expect(site.prepare('SELECT * FROM posts').all()).toHaveLength(1)
})

test('approves a refund from the inbox, and is then refused a rewind with the reason', async () => {
  const { app, paid } = shop()
  const { url } = await openServer({ applications: [app] })
  const page = await openPage(url)
  await press(page, 'New run')
  await page.getByLabel('Task').fill('Refund order A-1')
  await press(page, 'Start')
  await see(page, 'Needs approval')
  const run = page.url()

  await follow(page, 'Inbox')
  await see(region(page, 'Allow refund?'), '"cents": 4200')
  expect(paid).toEqual([])
  await press(page, 'Approve')
  await see(page, 'Nothing waits for you')
  await page.goto(run)
  await see(region(page, 'Result'), 'The refund is settled.')
  expect(paid).toEqual([REFUND])

  await follow(page, 'Calls refund')
  await confirm(page, 'Rewind to here', 'Rewind')
  await see(page.getByRole('alert'), 'would cross the effect "refund"')
  await page.keyboard.press('Escape')

  await follow(page, 'refund returned')
  await confirm(page, 'Rewind to here', 'Rewind')
  await see(page.locator('.undone'), 'Answers')
  await press(page, 'Resume')
  await region(page, 'Result').waitFor()
  await confirm(page, 'Fork from here', 'Fork')
  await see(page, 'Forked from')
  expect(paid).toEqual([REFUND])
})

test('edits the arguments of an approval, and is told of a bad edit', async () => {
  const { app, paid } = shop()
  const { url, post, until } = await openServer({ applications: [app] })
  await post('runs', { id: 'one', task: 'Refund' })
  const page = await openPage(`${url}#/inbox`)
  await press(page, 'Edit')
  await page.getByLabel('Arguments', { exact: true }).fill('{ "order": "A-1" }')
  await press(page, 'Approve with these')
  await see(page.getByRole('alert'), 'cents')
  await page.getByLabel('Arguments', { exact: true }).fill('{ "order": "A-1", "cents": 100 }')
  await page.waitForResponse('**/api/inbox').then(() => page.waitForResponse('**/api/inbox'))
  await press(page, 'Approve with these')
  await until('one', 'completed')
  expect(paid).toEqual([{ order: 'A-1', cents: 100 }])
})

test('settles an unknown outcome, and answers a question, by keyboard', async () => {
  const { app, paid } = shop({ loseReply: true })
  const asker = simpleApp([call('ask_human', { question: 'Which colour?' }), 'Noted.'])
  const { url, post, until } = await openServer({ applications: [app, asker] })
  for (const id of ['payouts', 'simple']) await post('runs?wait=true', { id, app: id, task: 'Go' })
  const page = await openPage(`${url}#/inbox`)
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name)
  }

  await see(region(page, 'Did refund happen?'), 'The bank hung up.')
  await keys('j', 'Tab', 'Tab', 'Enter')
  await page.getByRole('dialog').waitFor()
  await page.keyboard.type('Receipt 77')
  await keys('Tab', 'Tab', 'Enter')
  await until('payouts', 'completed')
  expect(paid).toEqual([REFUND])
  expect(JSON.stringify(app.model.requests.at(-1).prompt)).toContain('Receipt 77')

  await region(page, 'Did refund happen?').waitFor({ state: 'detached' })
  await keys('j', 'Tab', 'Tab')
  await page.keyboard.type('just black\n')
  await until('simple', 'completed')
  expect(JSON.stringify(asker.model.requests.at(-1).prompt)).toContain('just black')
})

test('the second half of a double click does not approve the next item', async () => {
  const { app, paid } = shop()
  const { url, post, get, until } = await openServer({ applications: [app] })
  for (const id of ['first', 'second']) await post('runs?wait=true', { id, task: `Refund the ${id}` })
  const page = await openPage(`${url}#/inbox`)
  await page.getByRole('button', { name: 'Approve' }).first().click()
  await page.getByText('Refund the first').waitFor({ state: 'detached' })
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
  await until('first', 'completed')
  await page.waitForResponse('**/api/inbox')
  expect(await get('inbox')).toMatchObject([{ run: 'second' }])
  expect(paid).toHaveLength(1)
})

test('raises a spent limit', async () => {
  const { url, post } = await openServer({ applications: [releaseNotes({ limits: { steps: 3 } })] })
  await post('runs?wait=true', { id: 'one', task: 'Notes' })
  const page = await openPage(`${url}#/runs/one`)
  await press(page, 'Raise the limit')
  await page.getByLabel('The new steps limit').fill('50')
  await press(page, 'Resume')
  await see(region(page, 'Result'), 'three times faster')
})

test('searches runs, and opens one, by keyboard', async () => {
  const { url, post } = await openServer({ applications: [simpleApp(['Done.'])] })
  for (const id of ['a+b@c', 'other']) await post('runs?wait=true', { id, task: `About ${id} & more` })
  const page = await openPage(url)
  await see(page, 'About other')
  await page.keyboard.press('/')
  await page.keyboard.type('a+b@c & m')
  await page.getByText('About other').waitFor({ state: 'detached' })
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await see(region(page, 'Result'), 'Done.')
  await page.goBack()
  await eventually(async () => expect(await page.getByLabel('Search').inputValue()).toBe('a+b@c & m'))
})

test('watches a race, and applies and rolls back its winner', async () => {
  const halfway = gate()
  let asked = 0
  const { app, baseUrl } = await triage(async () => ++asked > 24 && halfway.opened)
  const { url, store, get } = await openServer({ applications: [app], baseUrl })
  const page = await openPage(`${url}#/improve/triage/races`)
  await see(page, 'No races yet')

  const race = (await openRuntime({ store })).improve(app, TICKETS, { edits: EDITS, baseUrl })
  await see(page, 'There is no verdict yet.')
  await page.getByRole('img', { name: 'against the threshold of 60' }).waitFor()
  expect(await page.locator('polyline').count()).toBe(3)
  halfway.open()
  const { revision } = await race

  await follow(page, 'See the revision')
  await see(region(page, revision).locator('ins'), CURE)
  await confirm(page, 'Apply')
  await see(page.getByRole('status'), revision)
  expect((await get('apps/triage/harness')).revision).toBe(revision)
  await confirm(page, 'Roll back')
  await see(region(page, 'History'), 'Rolled back to')
  expect((await get('apps/triage/harness')).revision).toBe(null)
})

test('markup, script and links from a task, a tool or a model are shown as text', async () => {
  const markup = (from) =>
    `<img src=x class=theirs onerror=alert(1)><script>alert(1)</script><a class=theirs href="/x">${from}</a> [a](/x)`
  const echo = tool({ approval: true, run: () => markup('tool') })
  const progress = call('update_task_progress', { expected_revision: 0, phase: markup('progress') })
  const roles = { main: { instructions: 'Help.', tools: ['echo'], progress: true } }
  const script = [progress, call('echo', { to: `${markup('input')}\u202e` }), markup('model')]
  const { url, post } = await openServer({ applications: [simpleApp(script, { roles, tools: { echo } })] })
  await post('runs?wait=true', { id: 'one', task: markup('task') })
  const page = await openPage(url)
  async function shows(view, ...texts) {
    await page.goto(`${url}#/${view}`)
    for (const text of texts) await see(page, text)
    expect(await page.locator('.theirs, main script, main img, a[href="/x"]').count()).toBe(0)
  }

  await shows('runs', markup('task'))
  await shows('inbox', markup('task'), 'input</a> [a](/x)\\u{202e}')
  await press(page, 'Approve')
  await see(page, 'Nothing waits for you')
  await shows('runs/one', markup('task'), markup('tool'), markup('model'))
  await shows('runs/one/candidates', markup('model'))
  await shows('runs/one/progress', markup('progress'))
  await shows('runs/one/effects', markup('tool'))
})

test('without the token it shows nothing, and a link opens once the token is given', async () => {
  const { origin, token, post } = await openServer({ applications: [releaseNotes()] })
  await post('runs?wait=true', { id: 'one', task: 'Notes since v1.2' })
  const page = await openPage(`${origin}/#/runs/one?trace=t2`)
  await see(page, 'This page needs the access token')
  expect(await page.getByText('Notes since').count()).toBe(0)
  await page.getByLabel('Access token').fill(token)
  await press(page, 'Open')
  await see(region(page, 'Timeline'), 't2-c1 passed')
  expect(await region(page, 'Timeline').getByText('t1-c1').count()).toBe(0)
})

test('says when the server is away, and goes on when it is back', async () => {
  const { app } = shop()
  const first = await openServer({ applications: [app] })
  const { pending } = await first.post('runs?wait=true', { id: 'one', task: 'Refund' })
  const page = await openPage(`${first.url}#/runs/one`)
  await see(page, 'Allow refund?')
  await first.close()
  await see(page.getByRole('alert'), 'The server does not answer.')

  const { store, token, origin } = first
  const second = await openServer({ applications: [app], store, token, port: Number(new URL(origin).port) })
  await second.post(`runs/one/pending/${pending[0].id}/approve`)
  await see(region(page, 'Timeline'), 'Completed')
})
