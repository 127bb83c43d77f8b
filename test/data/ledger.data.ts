import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { checkEvent } from '../../src/improve/cycle/events.ts'
import { parseEntry } from '../../src/improve/cycle/ledger.ts'
import { replayLedger } from '../../src/improve/cycle/replay.ts'

// The ledger was written by github.com/HeliosLz/harness2-recursion (MIT) with a scripted model.
const folder = process.env.PAWL_DATA
if (!folder) throw new Error('Set PAWL_DATA to the folder that holds harness2-ledger.jsonl.')
const entries = readFileSync(join(folder, 'harness2-ledger.jsonl'), 'utf8').trim().split('\n').map(parseEntry)

it('reads every archived record as a valid event', () => {
  expect(entries).toHaveLength(40)
  for (const entry of entries) expect(() => checkEvent(entry)).not.toThrow()
})

it('Gate-v3 applies the do-nothing and the sabotage edit in 20 of 20, as the archive did', () => {
  const archived = entries.filter((entry) => entry.event === 'compose/applied').map((entry) => entry.payload)
  expect(archived.map((payload) => payload.appliedCandidateIds.length)).toEqual(Array(20).fill(2))
  expect(replayLedger(entries, 'v3')).toEqual(
    archived.map(({ cycleId, appliedCandidateIds }) => ({ cycleId, applied: appliedCandidateIds })),
  )
})

it('Gate-v4 finds low evidence in 20 of 20', () => {
  expect(replayLedger(entries, 'v4').map((each) => each.reason)).toEqual(Array(20).fill('low-evidence'))
})
