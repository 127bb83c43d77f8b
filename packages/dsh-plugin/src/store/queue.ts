import { join } from 'node:path'
import { type BodyRef, type EditBody, refOf } from '../../../../src/improve/cycle/bodies.ts'
import type { Tried } from '../../../../src/improve/propose-prompt.ts'
import { appendLine, readLines } from './lines.ts'

/** The ledger's format is closed, so what is known of certification is kept beside the edits. */
const queuePath = (editsDir: string) => join(editsDir, '..', 'queue.jsonl')
const outcomesPath = (editsDir: string) => join(editsDir, '..', 'outcomes.jsonl')

type Queued = BodyRef & Pick<EditBody, 'cycleId'>

export async function enqueue(editsDir: string, body: EditBody): Promise<void> {
  await appendLine<Queued>(queuePath(editsDir), () => ({ ...refOf(body), cycleId: body.cycleId }))
}

/** Each admissible edit once, with the latest cycle that proposed it. */
export async function readQueue(editsDir: string): Promise<Queued[]> {
  const queue = (await readLines<Queued>(queuePath(editsDir))) ?? []
  return [...new Map(queue.map((each) => [each.candidateId + each.operation, each])).values()]
}

export async function addOutcome(editsDir: string, outcome: Tried): Promise<void> {
  await appendLine(outcomesPath(editsDir), () => outcome)
}

export async function readOutcomes(editsDir: string): Promise<Tried[]> {
  return (await readLines<Tried>(outcomesPath(editsDir))) ?? []
}
