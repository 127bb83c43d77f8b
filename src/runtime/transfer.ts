import { verifySnapshot } from '../application/snapshot.ts'
import { markAsCopy } from '../core/copy.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { fold } from '../core/fold.ts'
import { guard } from '../core/guard.ts'
import { hashOf } from '../core/hash.ts'
import { nextStep } from '../core/next-step.ts'
import { PROTOCOL_REVISION, ROOT } from '../core/protocol.ts'
import { type RunState, traceIn } from '../core/state.ts'
import { eventOf } from '../events/run-event.ts'
import { bodiesOf, bodyHashes } from '../store/bodies.ts'
import { Journal } from '../store/journal.ts'
import { type Archive, readArchive, writeArchive } from './archive.ts'
import { checkId, findRun, type Host, runExists } from './host.ts'
import { findBinding } from './restore.ts'
import type { RunResult } from './result.ts'
import { currentResult } from './views.ts'

const keepsOwnBodies = ({ snapshot }: RunState) =>
  snapshot.services.includes('candidates') || snapshot.services.includes('artifacts')

export async function exportRun(host: Host, id: string, folder: string): Promise<void> {
  const run = await findRun(host, id)
  const entries = await host.store.read(run.key)
  const state = fold(entries)
  const bodies = await bodiesOf(host.store, entries)

  const services = keepsOwnBodies(state) ? (await findBinding(host, { state, run }))?.app.services : undefined
  const take = (body: string | undefined) => typeof body === 'string' && bodies.set(hashOf(body), body)
  for (const entry of entries) {
    if (entry.type === 'candidate.submitted') take(await services?.candidates?.get(entry.ref))
    if (entry.type === 'tool.finished' && entry.artifact) take(await services?.artifacts?.get(entry.artifact))
  }

  const events = entries.map((entry) => eventOf(id, state.nonce, entry))
  await writeArchive(folder, { id, entries, bodies }, { events, candidates: [...state.candidates.values()] })
}

/** The imported run has no notes, so nothing that it names is ever loaded or called. */
export async function importRun(host: Host, folder: string, as?: string): Promise<RunResult> {
  const { archive, state } = await verified(folder)
  const id = checkId(as ?? archive.id)

  // A run with nothing under way has nothing to inherit, and is stored exactly as it was.
  const underWay =
    state.protocol === PROTOCOL_REVISION && (state.operations.size > 0 || state.life.status !== 'completed')
  const copied = underWay ? markAsCopy(state, { how: 'import', from: archive.id }, host.now()) : []
  const entries = [...archive.entries, ...copied]
  const journal = await Journal.create(
    host.store,
    { id, entries, blobs: archive.bodies, notes: {} },
    host.now,
  )
  if (!journal) throw runExists(id)
  return currentResult(host, journal)
}

async function verified(folder: string): Promise<{ archive: Archive; state: RunState }> {
  try {
    const archive = await readArchive(folder)
    for (const entry of archive.entries) if ('snapshot' in entry) verifySnapshot(entry)
    const state = fold(archive.entries, guard)
    if (state.protocol !== 2 && state.protocol !== PROTOCOL_REVISION) {
      throw new Error(`It follows revision ${state.protocol} of the task protocol.`)
    }
    nextStep(state, traceIn(state, ROOT))
    const lost = [...bodyHashes(archive.entries)].find((hash) => !archive.bodies.has(hash))
    if (lost && !keepsOwnBodies(state))
      throw new PawlError('export_tampered', `${folder} lacks the body ${lost}.`)
    return { archive, state }
  } catch (cause) {
    if (PawlError.is(cause)) throw cause
    throw new PawlError('export_invalid', `${folder} does not hold a valid run. ${messageOf(cause)}`, {
      cause,
    })
  }
}
