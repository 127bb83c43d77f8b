import type { Browser } from 'playwright-core'
import { launchChromium } from '../../test/server/chromium.ts'
import { type Target, table } from '../report.ts'
import { served, sideBySide, timed } from './served.ts'

const ROUNDS = 7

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
  await browser.close()
  // A page's start-up is in both sides above, and could hide a difference. Here it is in neither.
  const request = (path: string) =>
    sideBySide(['short', 'long'], 5 * ROUNDS, (id) => timed(() => server.call(`runs/${id}${path}`)))
  const [steps, fold] = [await request('/timeline'), await request('')]
  await server.close()

  table(
    ['Measure', '100 steps, ms', '10,000 steps, ms', 'Ratio'],
    [
      ['Chromium, to the first screen: the task and the newest steps', ...first.cells],
      ['Chromium, to the status, result and trace tree', ...whole.cells],
      ['The request behind the first', ...steps.cells],
      ['The request behind the second', ...fold.cells],
    ],
  )
  return [
    ['First screen: 10,000 steps against 100', first.ratio, 2],
    ['Its request alone', steps.ratio, 2],
  ]
}
