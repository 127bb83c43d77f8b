import { checkSize, textOf } from '../core/json.ts'
import type { Trace } from '../core/state.ts'
import type { Session } from './session.ts'

/** Asks the app's ContextProvider about a trace's contract, and journals what it said. */
export async function brief(session: Session, { id: trace, role, contract }: Trace): Promise<void> {
  const { runId, binding } = session
  const given = await session.use('The context provider', ({ signal }) =>
    binding.app.services?.context?.provide({
      runId,
      trace,
      role,
      contract: structuredClone(contract),
      signal,
    }),
  )
  const text = textOf(given ?? '')
  checkSize('task', Buffer.byteLength(text))
  await session.append({ type: 'context.provided', trace, text: session.redact(text) })
}
