import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest'
import { launchChromium } from './chromium.ts'

vi.setConfig({ testTimeout: 300_000 })

let browser: Awaited<ReturnType<typeof launchChromium>>
beforeAll(async () => {
  browser = await launchChromium()
})
afterAll(() => browser.close())

/** A new browser profile on `url`. An uncaught error, a breach of the content policy or an outside request fails the test. */
export async function openPage(url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1180, height: 800 }, ...options })
  const page = await context.newPage()
  const faults = []
  page.on('pageerror', (error) => faults.push(error.message))
  page.on('dialog', (dialog) => faults.push(dialog.message()))
  page.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  )
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
  )
  onTestFinished(async () => {
    await context.close()
    expect(faults).toEqual([])
  })
  await page.goto(url)
  return page
}

export const see = (scope, text) => scope.getByText(text).first().waitFor()
export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click()
export const follow = (scope, name) => scope.getByRole('link', { name }).first().click()

/** Presses a button, and then the one in its dialog that does it. */
export async function confirm(page, name, confirmation = name) {
  await press(page, name)
  await press(page.getByRole('dialog'), confirmation)
}

/** Saves the page in the folder that PAWL_SCREENSHOTS names, if it names one. */
export async function photograph(page, name) {
  const folder = process.env.PAWL_SCREENSHOTS
  if (folder)
    await page.screenshot({ path: join(folder, `${name}.png`), animations: 'disabled', fullPage: true })
}
