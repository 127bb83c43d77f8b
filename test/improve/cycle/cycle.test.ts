import { once } from 'node:events'
import { describe, expect, it, vi } from 'vitest'
import { record } from '../../../src/improve/cycle/ledger.ts'
import { cycleWith, FAILS, FIX, IDLE, RECOVERS, replyWith } from './host.ts'

const refuse = () => Promise.reject(new Error('disk full'))

describe('a cycle', () => {
  it('admits the edit that cures the failure: append, patch, then emit', async () => {
    const { order, ledger, patched, queued } = await cycleWith()
    expect(order).toEqual([
      'append probe/completed',
      'emit probe/completed',
      'append compose/applied',
      'patch',
      'emit compose/applied',
    ])
    expect(patched).toEqual([{ component: 'system-prompt', ...FIX }])
    expect(queued).toEqual([IDLE.content, FIX.content])
    const [probe, applied] = ledger
    expect(probe.payload.evidenceSummary).toBe('tool=lookup;code=NOT_FOUND; no &lt;id> here')
    expect(applied.id).toMatch(/^led-[0-9a-f]{8}$/)
    expect(applied.payload).toMatchObject({ previousSnapshotRef: probe.id, ledgerEntryId: applied.id })
  })

  it('gives each edit two controls of its own length, from before the streak', async () => {
    const { arms } = await cycleWith()
    for (const { operation, content } of [IDLE, FIX]) {
      const texts = arms.filter((arm) => arm.edit.operation === operation).map((arm) => arm.edit.content)
      expect(texts.map((text) => text.length)).toEqual(Array(3).fill(content.length))
      expect(texts.filter((text) => text === content)).toHaveLength(1)
    }
    expect(new Set(arms.map((arm) => `${arm.before} ${arm.maxTokens}`))).toEqual(new Set(['7 83250']))
    expect((await cycleWith({}, { replayScope: 'full-task' })).arms[0].before).toBeUndefined()
  })

  it('runs the treatment in every position', async () => {
    const cycles = await Promise.all(
      Array.from({ length: 60 }, (_, n) => cycleWith({ uuid: () => String(n).padStart(8, '0') })),
    )
    const positions = cycles.map(({ arms }) => arms.findIndex((arm) => arm.edit.content === FIX.content))
    expect(new Set(positions).size).toBe(6)
  })

  it('never lets a control displace text that the harness has', async () => {
    const content = JSON.stringify({ tool: 'lookup', description: 'Ids are upper case' })
    const { arms } = await cycleWith({ ask: replyWith({ operation: 'set-tool-description', content }, FIX) })
    const matched = arms.filter((arm) => arm.edit.content.length === content.length)
    expect(matched.map((arm) => arm.edit.operation).sort()).toEqual([
      'add-memory',
      'add-memory',
      'set-tool-description',
    ])
  })

  it('only observes by default settings, without controls', async () => {
    const { arms, last, patched, queued } = await cycleWith({}, { observeOnly: true })
    expect([arms.length, last.payload.reason, patched, queued.length]).toEqual([2, 'observe-only', [], 2])
  })

  it('queues an edit that it cannot probe, and neither probes nor queues an inadmissible one', async () => {
    const ask = replyWith({ operation: 'add-guardrail', content: 'Use {{x}} as the id.' }, FIX)
    const { arms, queued, last } = await cycleWith({ ask, canProbe: () => false })
    expect([arms, queued]).toEqual([[], [FIX.content]])
    expect(last.payload.reason).toBe('low-evidence')
    expect(last.payload.gate.candidates[0].admissibilityCode).toBe('unresolved-variable')
  })

  it.each([
    ['gives up at once', { ...RECOVERS, calls: [], steps: 1 }],
    ['succeeds at something else', { ...RECOVERS, calls: [{ operation: 'other', ok: true }] }],
    ['ends on a failure', { ...FAILS, calls: [...RECOVERS.calls, FAILS.calls[0]] }],
    ['gives no answer that passes', { ...RECOVERS, answered: false }],
    ['has an empty transcript', { ...RECOVERS, steps: 0 }],
    ['needs a tool that may not run', { invalid: 'tool-unavailable: pay', tokens: RECOVERS.tokens }],
  ])('does not admit a treatment that %s', async (_, result) => {
    const runArm = async ({ edit }) => (edit.content === FIX.content ? result : FAILS)
    for (const gatePolicy of ['v4', 'v3'] as const) {
      const { last, patched } = await cycleWith({ runArm }, { gatePolicy })
      expect([last.payload.reason, patched]).toEqual(['low-evidence', []])
    }
  })
})

describe('the budget', () => {
  it('stops a cycle that cannot fit before it spends', async () => {
    const ask = vi.fn()
    const { warnings, ledger } = await cycleWith({ ask }, { maxCostPerCycle: 19_000 })
    expect([ask.mock.calls, warnings, ledger]).toEqual([[], ['cost-limit'], []])
  })

  it('charges a failed attempt to propose', async () => {
    const ask = vi.fn(replyWith(IDLE, FIX)).mockResolvedValueOnce({ text: '?', complete: true, tokens: 4000 })
    const { arms, last } = await cycleWith({ ask }, { maxCostPerCycle: 21_000 })
    expect([arms, last.payload.reason]).toEqual([[], 'cost-limit'])
  })

  it('runs no more arms once they have overspent', async () => {
    const runArm = async () => ({ ...RECOVERS, tokens: { count: 300_000, measured: true } })
    const { arms, last } = await cycleWith({ runArm })
    expect([arms.length, last.payload.reason]).toEqual([2, 'cost-limit'])
  })
})

describe('a fault', () => {
  it('in both proposals ends in propose/failed alone', async () => {
    const ask = vi.fn(() => Promise.reject(new Error('<'.repeat(400))))
    const { emitted } = await cycleWith({ ask })
    expect(ask).toHaveBeenCalledTimes(2)
    expect(emitted).toMatchObject([
      { event: 'propose/failed', payload: { reason: 'llm-error', recordedAt: emitted[0].recordedAt } },
    ])
  })

  it.each([
    ['append', 'ledger-append-failed'],
    ['putBody', 'edit-store-write-failed'],
  ])('in %s emits and patches nothing', async (method, code) => {
    const { order, warnings } = await cycleWith({ [method]: refuse })
    expect([order, warnings]).toEqual([[], [code]])
  })

  it('in reading a body back rejects every edit', async () => {
    const { last, patched } = await cycleWith({ getBody: async () => undefined })
    expect([last.payload.reason, last.payload.gate, patched]).toEqual(['compose-not-wired', undefined, []])
  })

  it('in a listener does not stop the cycle', async () => {
    const { patched, warnings } = await cycleWith({ emit: () => JSON.parse('{') })
    expect([patched.length, warnings[0]]).toEqual([1, 'listener-failed'])
  })

  it('in an arm, or its timeout, leaves an invalid trial', async () => {
    const failed = await cycleWith({ runArm: refuse })
    expect(failed.last.payload.trials[0]).toMatchObject({ valid: false, error: 'probe-arm-failed' })
    const runArm = ({ signal }) => once(signal, 'abort').then(() => RECOVERS)
    const slow = await cycleWith({ runArm }, { probeTimeoutMs: 1 })
    expect(slow.last.payload.trials[0]).toMatchObject({ valid: false, error: 'timeout after 1ms' })
  })

  it('is not what cancelling is: no record, no warning, and the edits stay queued', async () => {
    const abort = new AbortController()
    const runArm = async () => {
      abort.abort()
      return RECOVERS
    }
    const { arms, ledger, warnings, queued } = await cycleWith({ runArm }, {}, abort.signal)
    expect([arms.length, ledger, warnings, queued.length]).toEqual([1, [], [], 2])
  })

  it.each([
    ['trial-metadata-incomplete', 0, (payload) => delete payload.trials[0].editContentHash],
    ['payload-schema-invalid', 0, (payload) => Object.assign(payload, { extra: 1 })],
    ['payload-schema-invalid', 1, (payload) => payload.appliedEdits.pop()],
    ['gate-receipt-mismatch', 1, (payload) => payload.gate.rejectedCandidateIds.pop()],
  ])('in an event is refused as %s, before the ledger', async (code, index, spoil) => {
    const { host, ledger, order } = await cycleWith()
    const { event, payload } = structuredClone(ledger[index])
    spoil(payload)
    order.length = 0
    await expect(record(host, () => ({ event, payload }))).rejects.toMatchObject({ code })
    expect(order).toEqual([])
  })
})
