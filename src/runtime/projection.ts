import type { Application } from '../application/definition.ts'
import { RunEventPump } from '../events/pump.ts'
import type { Journal } from '../store/journal.ts'
import type { Host } from './host.ts'
import { redactorFor } from './redaction.ts'
import { findBinding } from './restore.ts'
import type { RunResult } from './result.ts'
import { currentResult } from './views.ts'

/** Brings the app's projector level with a run. What was recorded stands, even if the app can't be loaded. */
export async function reconcile(host: Host, journal: Journal, app?: Application): Promise<void> {
  const { services, application } = journal.state.snapshot
  if (!services.includes('projector')) return
  const binding = await findBinding(host, journal, app).catch(() => undefined)
  const projector = binding?.ref.id === application.id && binding.app.services?.projector
  if (projector) await new RunEventPump(journal, projector).drain(redactorFor(host, binding))
}

/** Where a run stands after a verb has written to it. If it has an owner, projecting is left to that one. */
export async function settled(host: Host, journal: Journal, app?: Application): Promise<RunResult> {
  if (!journal.state.life.owner) await reconcile(host, journal, app)
  return currentResult(host, journal)
}
