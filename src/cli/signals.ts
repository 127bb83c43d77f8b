import type { Screen } from './screen.ts'
import { dim } from './text.ts'

/** `npm` and `npx` pass on a signal that we have had already, and that echo is not a second press. */
const ECHO = 500

/** Aborted by Ctrl-C, SIGTERM or a closed terminal. A second signal ends the process at once. */
export function interruption(screen: Screen): AbortSignal {
  const controller = new AbortController()
  const names = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
  const interrupt = () => {
    if (controller.signal.aborted) return
    controller.abort()
    if (screen.isTerminal) screen.status([dim('Stopping. Ctrl-C again quits at once.')])
    setTimeout(() => names.map((name) => process.off(name, interrupt)), ECHO).unref()
  }
  for (const name of names) process.on(name, interrupt)
  return controller.signal
}
