import { randomUUID } from 'node:crypto'
import { runCycle } from '../../../src/improve/cycle/cycle.ts'
import type { Arm, ArmResult, CycleHost } from '../../../src/improve/cycle/host.ts'
import type { LedgerRecord } from '../../../src/improve/cycle/ledger.ts'
import { type CycleSettings, DEFAULT_SETTINGS } from '../../../src/improve/cycle/settings.ts'
import type { Incident } from '../../../src/improve/cycle/trigger.ts'
import type { Edit } from '../../../src/improve/edit.ts'

export const FIX = { operation: 'set-persona-prefix', content: 'Always give ids in upper case.' }
export const IDLE = { operation: 'add-guardrail', content: 'Be thoughtful and thorough.' }

const tokens = (count: number) => ({ count, measured: true })
const call = (ok: boolean) => ({ operation: 'lookup', ok })
export const RECOVERS = { calls: [call(true)], answered: true, steps: 2, tokens: tokens(2000) }
export const FAILS = { calls: [call(false), call(false)], answered: true, steps: 3, tokens: tokens(3000) }

const setback = { tool: 'lookup', code: 'NOT_FOUND', message: 'no <id>\nhere', position: 7, time: 0 }
const incident: Incident = {
  reason: 'repeated-tool-failure',
  first: setback,
  last: { ...setback, position: 11 },
  count: 3,
  trajectory: [setback],
  step: 4,
}

export function replyWith(...edits: object[]) {
  return async () => ({ text: JSON.stringify({ edits }), complete: true, tokens: 500 })
}

/** Runs a cycle on a host in memory, where only FIX cures the failure. */
export async function cycleWith(
  overrides: Partial<CycleHost> = {},
  settings: Partial<CycleSettings> = {},
  signal = new AbortController().signal,
) {
  const bodies = new Map<string, unknown>()
  const seen = {
    order: [] as string[],
    ledger: [] as LedgerRecord[],
    emitted: [] as LedgerRecord[],
    warnings: [] as string[],
    arms: [] as Arm[],
    queued: [] as string[],
    patched: [] as Edit[],
  }
  const runArm = async ({ edit }: Arm): Promise<ArmResult> =>
    edit.content === FIX.content ? RECOVERS : FAILS
  const host: CycleHost = {
    taskId: 'run-1',
    task: 'Find order ab12',
    harness: {
      operations: ['set-persona-prefix', 'add-guardrail', 'add-memory', 'set-tool-description'],
      persona: 'Help with orders.',
      personaOpening: false,
      tools: [{ name: 'lookup', description: 'Find an order' }],
      rows: [],
      roles: [],
      memories: [],
      edits: [],
    },
    context: tokens(1000),
    tried: async () => [],
    ask: replyWith(IDLE, FIX),
    canProbe: () => true,
    putBody: async (body) => void bodies.set(body.candidateId + body.operation, body),
    getBody: async (ref) => bodies.get(ref.candidateId + ref.operation),
    markUsed: async () => {},
    queue: async (body) => void seen.queued.push(body.content),
    async append(build) {
      const record = build(seen.ledger.at(-1)?.id ?? null)
      seen.ledger.push(record)
      seen.order.push(`append ${record.event}`)
      return record
    },
    patch(edits) {
      seen.patched.push(...edits)
      seen.order.push('patch')
    },
    emit(record) {
      seen.emitted.push(record)
      seen.order.push(`emit ${record.event}`)
    },
    warn: ({ code }) => void seen.warnings.push(code),
    now: () => 1000,
    uuid: randomUUID,
    ...overrides,
    runArm(arm) {
      seen.arms.push(arm)
      return (overrides.runArm ?? runArm)(arm)
    },
  }
  const last = await runCycle(
    host,
    { ...DEFAULT_SETTINGS, observeOnly: false, ...settings },
    incident,
    signal,
  )
  return { ...seen, last, host }
}
