import { choices, PawlError } from '../../../../src/core/errors.ts'
import { sha256 } from '../../../../src/core/hash.ts'
import { type BodyRef, parseBody, refOf, verifyBody } from '../../../../src/improve/cycle/bodies.ts'
import { checkTypes } from '../../../../src/improve/cycle/events.ts'
import { type LedgerEntry, parseEntry } from '../../../../src/improve/cycle/ledger.ts'
import type { Edit } from '../../../../src/improve/edit.ts'
import { getBody } from '../store/bodies.ts'
import { readLines } from '../store/lines.ts'
import { readQueue } from '../store/notes.ts'

export interface Selection {
  cycle?: string
  candidate?: string
}

export async function readLedger(path: string): Promise<LedgerEntry[]> {
  const entries = await readLines(path, parseEntry)
  if (!entries) throw new PawlError('ledger-missing', `There is no ledger at ${path}.`)
  return entries
}

/** The edits to plan: the last ones applied in a run, or any one edit that was proposed. */
export async function selectEdits(ledgerPath: string, editsDir: string, { cycle, candidate }: Selection) {
  const entries = (
    await readLedger(ledgerPath).catch((error) => (candidate ? [] : Promise.reject(error)))
  ).filter((entry) => !entry.mappedFromV2 && (!cycle || entry.payload.cycleId === cycle))
  const found = candidate ? await proposed(entries, editsDir, candidate, cycle) : applied(entries)
  const probe = entries.findLast(
    (entry) => entry.event === 'probe/completed' && entry.payload.cycleId === found.cycleId,
  )
  if (probe?.event !== 'probe/completed') return { ...found, origin: { sourceMissing: true as const } }
  const { taskId, cycleId, evidenceSummary } = checkTypes(probe).payload
  const failurePattern = evidenceSummary.slice(0, 200)
  return {
    ...found,
    origin: { source: { taskId, cycleId, failurePattern, evidenceSummaryHash: sha256(evidenceSummary) } },
  }
}

function applied(entries: LedgerEntry[]) {
  const entry = entries.findLast((each) => each.event === 'compose/applied')
  if (entry) {
    const { cycleId, appliedEdits } = checkTypes(entry).payload
    return { ledgerId: entry.id, cycleId, refs: appliedEdits }
  }
  throw new PawlError('applied-record-missing', 'The ledger has no matching compose/applied record.', {
    hint: 'Plan a queued edit with --candidate. `harness2-apply status` lists them.',
  })
}

async function proposed(
  entries: LedgerEntry[],
  editsDir: string,
  candidate: string,
  cycle: string | undefined,
) {
  for (const entry of entries.toReversed()) {
    if (entry.event !== 'probe/completed') continue
    const { id, payload } = checkTypes(entry)
    const trial = payload.trials.find((each) => each.candidateId === candidate)
    if (!trial) continue
    return {
      ledgerId: id,
      cycleId: payload.cycleId,
      refs: [refOf({ ...trial, contentHash: trial.editContentHash })],
    }
  }
  // A cycle that was cut short left no record, only its edits in the queue.
  const queue = (await readQueue(editsDir)).filter((each) => !cycle || each.cycleId === cycle)
  const queued = queue.findLast((each) => each.candidateId === candidate)
  if (queued) return { ledgerId: 'none', cycleId: queued.cycleId, refs: [refOf(queued)] }
  const known = choices(queue.slice(-10).map((each) => each.candidateId))
  throw new PawlError('candidate-missing', `No cycle proposed ${candidate}. ${known}`)
}

/** With `lenient`, a text that is stored as another edit is taken under the ledger's name for it. */
export async function readEdits(editsDir: string, refs: BodyRef[], lenient: boolean) {
  const edits: Edit[] = []
  let metadataMismatch = false
  for (const ref of refs) {
    const stored = await getBody(editsDir, ref)
    const other = lenient ? parseBody(stored) : undefined
    const body = verifyBody(stored, other ? { ...other, contentHash: ref.contentHash } : ref)
    metadataMismatch ||= body.candidateId !== ref.candidateId || body.operation !== ref.operation
    edits.push({ component: ref.component, operation: ref.operation, content: body.content })
  }
  return { edits, metadataMismatch }
}
