import { execFile } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { build } from 'rolldown'
import { describe, expect, it } from 'vitest'
import { createBody, verifyBody } from '../../../src/improve/cycle/bodies.ts'
import { parseEntry } from '../../../src/improve/cycle/ledger.ts'
import { collectBodies, getBody, putBody } from '../src/store/bodies.ts'
import { appendLine, readLines } from '../src/store/lines.ts'
import { enqueue } from '../src/store/notes.ts'
import { scratch, world } from './world.ts'

const node = (...args: string[]) => promisify(execFile)(process.execPath, args)

describe('the ledger', () => {
  it('reads v2 lines and continues them, without rewriting them', async () => {
    const { run, ledgerPath } = await world()
    const metrics = { completion: true, toolFailures: 0, stepCount: 1, tokenCost: 9, durationMs: 1 }
    const rejected = { baselineMetrics: metrics, trials: [{ valid: true, metrics }] }
    const old = [
      { schema: 'harness2-ledger/v2', id: 'led-1', type: 'compose/applied', payload: {} },
      { schema: 'harness2-ledger/v2', id: 'led-2', type: 'compose/rejected', payload: rejected },
    ]
    const text = `\ufeff${old.map((line) => JSON.stringify(line)).join('\r\n')}`
    writeFileSync(ledgerPath, text)
    await run()

    expect(readFileSync(ledgerPath, 'utf8').startsWith(`${text}\n`)).toBe(true)
    const estimated = { tokenCostSource: 'estimated' }
    expect(await readLines(ledgerPath, parseEntry)).toMatchObject([
      { mappedFromV2: true, event: 'compose/applied', payload: { appliedEdits: [] } },
      { payload: { rejectedCandidateIds: [], baselineMetrics: estimated, trials: [{ metrics: estimated }] } },
      { mappedFromV2: false },
      { mappedFromV2: false },
    ])
    expect((await readLines(ledgerPath))[2].previousSnapshotRef).toBe('led-2')
  })

  it('keeps one chain when three processes append at once', async () => {
    const folder = scratch()
    const [lines, ledger] = [join(folder, 'lines.mjs'), join(folder, 'ledger.jsonl')]
    const input = fileURLToPath(new URL('../src/store/lines.ts', import.meta.url))
    await build({ input, platform: 'node', output: { file: lines } })
    const script = `const { appendLine } = await import(process.argv[1])
      for (let n = 0; n < 40; n++) await appendLine(process.argv[2], (last) => ({ n: (last?.n ?? 0) + 1 }))`
    await Promise.all([1, 2, 3].map(() => node('--input-type=module', '-e', script, lines, ledger)))
    expect(await readLines(ledger)).toEqual(Array.from({ length: 120 }, (_, n) => ({ n: n + 1 })))
    expect(readdirSync(folder).sort()).toEqual(['ledger.jsonl', 'lines.mjs'])
  })

  it('takes over the lock of a process that died', async () => {
    const ledger = join(scratch(), 'ledger.jsonl')
    const pid = (await node('-p', 'String(process.pid)')).stdout.trim()
    mkdirSync(`${ledger}.lock`)
    writeFileSync(join(`${ledger}.lock`, `${pid}@${encodeURIComponent(hostname())}@1`), '')
    expect(await appendLine(ledger, () => ({ n: 1 }))).toEqual({ n: 1 })
  })

  it('finds the last record behind any amount of damage', async () => {
    const ledger = join(scratch(), 'ledger.jsonl')
    writeFileSync(
      ledger,
      `{"n":1,"text":"${'é'.repeat(30_000)}"}\nnot json\n{"n":2,"text":"${'é'.repeat(30_000)}`,
    )
    await appendLine(ledger, (last) => ({ n: last.n + 10 }))
    expect((await readLines(ledger)).map((line) => line.n)).toEqual([1, 11])
  })
})

describe('edit bodies', () => {
  const content = 'You are a careful agent who reads each error before trying again.'
  const hex = '833d9659875dea212b99458e9d263637470bb8f37734b57492105f046ef52549'
  const origin = { taskId: 't', cycleId: 'c', createdAt: '2027-01-01T00:00:00.000Z' }
  const body = (type, operation = 'set-persona-prefix', text = content) =>
    createBody(type, { component: 'system-prompt', operation, content: text }, origin)

  it('are private files, and do not collide when they share a text', async () => {
    const folder = scratch()
    const bodies = [body('invariant'), body('domain'), body('domain', 'set-persona-suffix')]
    for (const each of [...bodies, ...bodies]) await putBody(folder, each)
    for (const each of bodies) expect(await getBody(folder, each)).toEqual(each)
    expect(readdirSync(folder)).toHaveLength(3)
    expect(JSON.parse(readFileSync(join(folder, `${hex}.json`), 'utf8')).candidateId).toBe(
      'cand-f071640cc8c378a8',
    )
    expect(statSync(join(folder, `${hex}.json`)).mode & 0o777).toBe(0o600)
  })

  it('are neither trusted nor replaced once altered', async () => {
    const folder = scratch()
    const good = body('domain')
    writeFileSync(join(folder, `${hex}.json`), JSON.stringify({ ...good, content: 'Something else' }))
    await expect(putBody(folder, good)).rejects.toMatchObject({ code: 'exists-different' })
    const stored = await getBody(folder, good)
    expect(() => verifyBody(stored, good)).toThrow('is damaged')
  })

  it('are collected when old and neither applied nor queued, and never without a ledger', async () => {
    const folder = scratch()
    const [edits, ledger] = [join(folder, 'edits'), join(folder, 'ledger.jsonl')]
    const [applied, old, renewed, queued] = ['a', 'b', 'c', 'd'].map((text) =>
      body('domain', undefined, text),
    )
    for (const each of [applied, old, renewed, queued]) await putBody(edits, each)
    await enqueue(edits, queued)
    writeFileSync(join(edits, 'notes.json'), '')
    for (const name of readdirSync(edits)) utimesSync(join(edits, name), 0, 0)
    await putBody(edits, renewed)

    await collectBodies(edits, ledger, Date.now())
    expect(readdirSync(edits)).toHaveLength(5)
    writeFileSync(
      ledger,
      `{"event":"compose/applied","payload":{"appliedEdits":[{"contentHash":"${applied.contentHash}"`,
    )
    await collectBodies(edits, ledger, Date.now())
    expect(readdirSync(edits)).toHaveLength(4)
    expect(await getBody(edits, old)).toBeUndefined()
  })
})
