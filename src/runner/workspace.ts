import { resolve } from 'node:path'
import type { Session } from './session.ts'

/** Gives a session its workspace, if its app has one. A run that can't have it stops before it spends anything. */
export async function furnish(session: Session): Promise<void> {
  const { binding, journal, redact, storeFile } = session
  const declared = binding.declaration.workspace
  if (!declared) return
  const { openWorkspace } = await import('../workspace/workspace.ts')
  session.workspace = await openWorkspace({
    declared,
    source: resolve(binding.folder, declared.path),
    expose: declared.expose.map((path) => resolve(binding.folder, path)),
    env: binding.app.workspace?.env ?? {},
    appFile: binding.file,
    storeFile,
    journal,
    redact,
  })
}
