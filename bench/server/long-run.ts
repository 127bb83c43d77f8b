import type { Browser } from 'playwright-core'
import { launchChromium } from '../../test/server/chromium.ts'
import { type Target, table } from '../report.ts'
import { served, sideBySide } from './served.ts'

const ROUNDS = 15

/** Milliseconds from the start of a navigation to the frame after `selector` first matches. */
async function timeTo(browser: Browser, url: string, selector: string): Promise<number> {
  const page = await browser.newPage()
  await page.addInitScript(`window.shown = new Promise((resolve) => new MutationObserver(() => {
    if (document.querySelector(${JSON.stringify(selector)})) requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
  }).observe(document, { childList: true, subtree: true }))`)
  await page.goto(url)
  const time = await page.evaluate<number>('window.shown')
  // The next trial must not find the server still at work on this one.
  await page.locator('.tree').waitFor()
  await page.close()
  return time
}

export async function longRun(): Promise<Target[]> {
  const browser = await launchChromium()
  const server = await served()
  await server.complete('short', 100)
  await server.complete('long', 10_000)
  const compare = (selector: string) =>
    sideBySide(['short', 'long'], ROUNDS, (id) => timeTo(browser, `${server.url}#/runs/${id}`, selector))
  const [first, whole] = [await compare('.timeline > li'), await compare('.tree')]
  await Promise.all([browser.close(), server.close()])

  table(
    ['In Chromium, from a cold cache', '100 steps, ms', '10,000 steps, ms', 'Ratio'],
    [
      ['First screen: the task and the newest steps', ...first.cells],
      ['With the status, result and trace tree', ...whole.cells],
    ],
  )
  return [['First screen: 10,000 steps against 100', first.ratio, 2]]
}
