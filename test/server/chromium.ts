import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

/** The browser that PAWL_CHROMIUM names, or else the `chromium` on the PATH. */
export function launchChromium() {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'))
  const executablePath = process.env.PAWL_CHROMIUM ?? onPath.find(existsSync)
  if (!executablePath) throw new Error('There is no chromium on the PATH. Install it, or set PAWL_CHROMIUM.')
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] })
}
