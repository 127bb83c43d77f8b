import { expect, test } from 'vitest'
import { call, openRuntime } from '../support/runtime.ts'
import { releaseNotes, shop, simpleApp } from './apps.ts'
import { openPage, photograph, see } from './browser.ts'
import { openServer } from './server.ts'
import { EDITS, TICKETS, triage } from './triage.ts'

/** A store with something in every view. */
async function busyServer() {
  const { app, baseUrl } = await triage()
  const asker = simpleApp([call('ask_human', { question: 'Should the offer go to trial accounts too?' })], {
    id: 'campaigns',
  })
  const limited = releaseNotes({ id: 'digest', limits: { steps: 3 } })
  const applications = [app, releaseNotes(), shop().app, shop({ loseReply: true }).app, asker, limited]
  const server = await openServer({ applications, baseUrl, env: { USER: 'operator' } })
  const tasks = {
    triage: 'Which plan is customer C-42 on?',
    digest: `Sum up the week, from ${'a-very-long-name-'.repeat(12)}`,
    payouts: 'Pay back the duplicate charge on order A-1',
    campaigns: 'Draft the spring offer',
    shop: 'Order A-1 arrived broken. Refund it.',
    'release-notes': 'Write the release notes for 1.3, from the commits since v1.2',
  }
  for (const [app, task] of Object.entries(tasks))
    await server.post('runs?wait=true', { id: `${app}-1`, app, task })

  const runtime = await openRuntime({ store: server.store, baseUrl })
  await runtime.eval(app, TICKETS.slice(0, 40))
  const { revision } = await runtime.improve(app, TICKETS, { edits: EDITS })
  await server.post('apps/triage/harness/apply', { revision })
  await runtime.eval(app, TICKETS.slice(0, 40))
  return server
}

const openFold = (title) => (page) => page.getByText(title).first().click()

/** Each view's address, a text that shows once it has loaded, and what to open in it. */
const VIEWS = {
  runs: ['runs', 'Draft the spring offer'],
  timeline: ['runs/release-notes-1', 'Accepted: c3'],
  step: ['runs/shop-1?step=5', 'Stored event', openFold('Exact request')],
  failed: ['runs/digest-1', 'Resume it with'],
  candidates: ['runs/release-notes-1/candidates?candidate=c2', 'TODO'],
  progress: ['runs/release-notes-1/progress', 'Revision 2'],
  effects: ['runs/release-notes-1/effects', 'Rewind barrier'],
  empty: ['runs/campaigns-1/candidates', 'No candidates yet'],
  inbox: ['inbox', 'Did refund happen?'],
  revisions: ['improve/triage/revisions', 'double charge'],
  races: ['improve/triage/races', 'Race of 3 edits'],
  evals: ['improve/triage/evals', 'passed', (page) => page.locator('summary').first().click()],
  cycles: ['improve/triage/cycles', 'With the edit'],
  dialog: ['runs/payouts-1', 'Model calls', openFold('It did not happen')],
}

test('every view fits a wide and a narrow screen, light and dark', async () => {
  const { url, origin } = await busyServer()
  for (const width of [1180, 360]) {
    const page = await openPage(url, { viewport: { width, height: 640 } })
    for (const [name, [address, loaded, open]] of Object.entries(VIEWS)) {
      await page.goto(`${origin}/#/${address}`)
      await see(page, loaded)
      await open?.(page)
      await page.evaluate(() => scrollTo(0, 0))
      expect([name, await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)]).toEqual([
        name,
        true,
      ])

      const grounds = new Set()
      for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({ colorScheme })
        grounds.add(await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor))
        await photograph(page, `${name}-${width}-${colorScheme}`)
      }
      expect(grounds.size).toBe(2)
    }
  }
})
