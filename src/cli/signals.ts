import type { Screen } from './screen.ts'
import { dim } from './text.ts'

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

/** `npm` and `npx` pass on a signal that we have had already, and that echo is not a second press. */
const ECHO = 200

/** Aborted by Ctrl-C, SIGTERM or a closed terminal. A second signal calls `insist`, or else ends the process. */
export function interruption(screen: Screen, insist?: () => void): AbortSignal {
  const controller = new AbortController()

  function interrupt() {
    if (controller.signal.aborted) return
    controller.abort()
    screen.status([dim('Stopping. Ctrl-C again stops at once.')])
    setTimeout(awaitSecond, ECHO).unref()
  }

  function awaitSecond() {
    for (const name of SIGNALS) {
      if (insist) process.once(name, insist)
      process.off(name, interrupt)
    }
  }

  for (const name of SIGNALS) process.on(name, interrupt)
  return controller.signal
}
