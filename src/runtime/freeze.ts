import type { Binding } from '../application/bind.ts'
import { type Frozen, freeze } from '../application/snapshot.ts'
import type { RunConfigSnapshot } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import type { Host } from './host.ts'
import { redactorFor } from './redaction.ts'
import { activeRevisions, harnessFor, modelsName } from './revisions.ts'

/** The snapshot of a run that begins now, or is migrated now. Unless it is a trial, it gets the active harness. */
export async function snapshotFor(
  host: Host,
  binding: Binding,
  models: RunConfigSnapshot['models'],
  trial?: Pick<RunConfigSnapshot, 'harness' | 'rollout'>,
): Promise<Frozen> {
  const { declaration } = binding
  const declared = JSON.stringify(declaration)
  if (redactorFor(host, binding)(declared) !== declared) {
    throw new PawlError(
      'invalid_app',
      `The declaration of ${declaration.id} holds a key, and a run would store it.`,
      {
        hint: 'Take it out of the instructions and commands. Tools get their secrets from services.credentials.',
      },
    )
  }
  if (trial) return freeze(binding, { models, ...trial })
  const revisions = await activeRevisions(host.store, declaration.id)
  return freeze(binding, { models, harness: harnessFor(declaration, revisions, modelsName(models)) })
}
