import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { replayLedger } from '../../../src/improve/cycle/replay.ts'
import { changesTo, fuzz, outcomeOf, slipsIn } from '../../../test/faults/fuzz.ts'
import { readEdits, readLedger, selectEdits } from '../src/apply/source.ts'
import { withBlock } from '../src/profile/block.ts'
import { parseRows } from '../src/profile/rows.ts'
import { FIX, IDLE, world } from './world.ts'

it('a damaged ledger gives an edit that was proposed, and a replay, or names the fault', async () => {
  const { run, ledgerPath, folder, ledger } = await world()
  await run()
  const [records, editsDir] = [await ledger(), join(folder, 'edits')]
  const [candidate] = records.at(-1).payload.appliedCandidateIds
  const asLines = ({ changed }) =>
    [changed]
      .flat()
      .map((record) => `${JSON.stringify(record)}\n`)
      .join('')
  const ledgers = fc.oneof(slipsIn(readFileSync(ledgerPath, 'utf8')), changesTo(records).map(asLines))

  await fuzz(ledgers, async (text) => {
    writeFileSync(ledgerPath, text)
    for (const selection of [{}, { candidate }]) {
      const { result } = await outcomeOf(async () => {
        const { refs } = await selectEdits(ledgerPath, editsDir, selection)
        return readEdits(editsDir, refs, false)
      })
      for (const { content } of result?.edits ?? []) expect(content).toBeOneOf([FIX, IDLE])
    }
    for (const gate of ['v3', 'v4'])
      await outcomeOf(async () => replayLedger(await readLedger(ledgerPath), gate))
  })
})

it("a patch file with slips in its managed block keeps the user's rows through two revisions, or is refused", async () => {
  const rows = (persona) => [{ id: 'system-prompt', config: { persona } }]
  const [above, below] = ['- id: mine-above\n', '- id: mine-below\n']
  const block = withBlock('', 'rev-0 a', rows('Zero'))

  await fuzz(slipsIn(block), async (slipped) => {
    const patch = above + slipped + below
    const { result } = await outcomeOf(() =>
      withBlock(withBlock(patch, 'rev-1 a', rows('One')), 'rev-2 a', rows('Two')),
    )
    if (!result) return
    expect(parseRows(result).at(-1)).toEqual(rows('Two')[0])
    expect(result).toContain(above)
    expect(result).toContain(below)
  })
})
