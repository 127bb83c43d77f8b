import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { readQueue } from '../src/store/notes.ts'
import { turn } from './loop.ts'
import { clerk, FIX, GAVE_UP, IDLE, isProbe, isProposal, TASK, world } from './world.ts'

const names = (events) => events.map(({ event, payload }) => payload.reason ?? event)

/** A model whose probes run until they are cancelled. */
function stalling() {
  const probing = Promise.withResolvers()
  async function model(request) {
    if (!isProbe(request)) return clerk(request)
    probing.resolve()
    if (!request.signal.aborted) await once(request.signal, 'abort')
    return { error: 'ABORTED' }
  }
  return { model, probing: probing.promise }
}

describe("the user's turn ends as it would without the plugin, given", () => {
  it.each([
    [{ text: 'No idea.' }, 'schema-invalid'],
    [{ error: 'SERVER' }, 'llm-error'],
  ])('two failed proposals (%j)', async (reply, reason) => {
    const { run, ledger, requests } = await world({ propose: () => reply })
    expect(await run()).toEqual(GAVE_UP)
    expect(requests.filter(isProposal)).toHaveLength(2)
    expect(await ledger()).toMatchObject([{ event: 'propose/failed', payload: { reason, attempts: 2 } }])
  })

  it('a failed append', async () => {
    const { run, ledgerPath, events, warnings } = await world()
    mkdirSync(ledgerPath)
    expect(await run()).toEqual(GAVE_UP)
    expect([events, warnings.at(-1)]).toEqual([[], 'ledger-append-failed'])
  })

  it('a failed body write', async () => {
    const { run, folder, ledgerPath, requests, warnings } = await world()
    writeFileSync(join(folder, 'edits'), '')
    expect(await run()).toEqual(GAVE_UP)
    expect([warnings, requests.filter(isProbe)]).toEqual([['edit-store-write-failed'], []])
    expect(existsSync(ledgerPath)).toBe(false)
  })

  it('a missing body', async () => {
    const { ctx, run, folder, events } = await world()
    ctx.on('probe/completed', () => rmSync(join(folder, 'edits'), { recursive: true }))
    expect(await run()).toEqual(GAVE_UP)
    expect(names(events)).toEqual(['probe/completed', 'compose-not-wired'])
  })

  it('unstable controls', async () => {
    const lucky = (request) => isProbe(request) && request.sessionId.endsWith('-1')
    const model = (request) => clerk(lucky(request) ? { ...request, system: FIX } : request)
    const { run, events } = await world({ model })
    expect(await run()).toEqual(GAVE_UP)
    expect(events[1].payload).toMatchObject({ reason: 'low-evidence', gate: { stable: false } })
  })

  it.each([
    [{ text: '' }, 'empty-transcript'],
    [{ error: 'SERVER' }, 'outage: SERVER: No.'],
  ])('probes that get %j', async (reply, error) => {
    const { run, events } = await world({ model: (request) => (isProbe(request) ? reply : clerk(request)) })
    expect(await run()).toEqual(GAVE_UP)
    expect(events[1].payload).toMatchObject({ reason: 'low-evidence', trials: [{ error }, { error }] })
  })

  it('probes that hang', async () => {
    const { ctx, run, events } = await world({ model: stalling().model, config: { probeTimeoutMs: 20 } })
    expect(await run()).toEqual(GAVE_UP)
    expect(events[0].payload.trials[1].error).toBe('timeout after 20ms')
    expect(ctx.agents.list()).toHaveLength(1)
  })

  it('a torn ledger line', async () => {
    const { run, ledgerPath, ledger } = await world({ config: { observeOnly: true } })
    await run()
    writeFileSync(ledgerPath, '{"version":"harness2-led', { flag: 'a' })
    expect(await run()).toEqual(GAVE_UP)
    const records = await ledger()
    expect(records.map((each) => each.previousSnapshotRef)).toEqual([
      null,
      ...records.slice(0, 3).map((each) => each.id),
    ])
    expect(readFileSync(`${ledgerPath}.torn`, 'utf8')).toBe('{"version":"harness2-led\n')
  })

  it('{{x}} in an edit', async () => {
    const { run, events, requests } = await world({ edits: [IDLE, `${FIX} See {{x}}.`] })
    expect(await run()).toEqual(GAVE_UP)
    expect(events[1].payload.gate.candidates[1].admissibilityCode).toBe('unresolved-variable')
    expect(requests.some((request) => request.system.includes('{{x}}'))).toBe(false)
  })

  it('unloading in mid-cycle', async () => {
    const { model, probing } = stalling()
    const { ctx, run, fiber, folder, ledger, warnings } = await world({ model })
    const result = run()
    await probing
    await fiber.dispose()
    expect(await result).toEqual(GAVE_UP)
    expect([await ledger(), warnings, ctx.agents.list().length]).toEqual([[], [], 1])
    expect(await readQueue(join(folder, 'edits'))).toHaveLength(2)
  })

  it('a cycle that outlasts finishTimeoutMs', async () => {
    const { run } = await world({ model: stalling().model, config: { finishTimeoutMs: 20 } })
    expect(await run()).toEqual(GAVE_UP)
  })
})

it('does not keep the next message waiting for a cycle', async () => {
  const { model, probing } = stalling()
  const { ctx, createAgent, events } = await world({ model, config: { finishTimeoutMs: 600_000 } })
  const agent = await createAgent()
  const idle = () =>
    new Promise((resolve) => agent.ctx.on('agent/status', ({ status }) => status === 'idle' && resolve()))
  void turn(agent, TASK)
  await Promise.all([idle(), probing])
  void turn(agent, 'Try again.')
  await idle()
  expect(agent.session.events.filter((event) => event.type === 'turn/end')).toHaveLength(2)
  expect([events, ctx.agents.list().length]).toEqual([[], 2])
})

it('keeps stray braces in a patch as text, and takes the patch away when unloaded', async () => {
  const { createAgent, requests, fiber } = await world({ edits: [IDLE, `${FIX} Hello {{model}}. {{`] })
  const agent = await createAgent()
  await turn(agent, TASK)
  expect(await turn(agent, TASK)).toEqual({ end: 'completed', text: 'They say hello.' })
  expect(requests.at(-1).system).toContain('Hello small. {{\n')
  await fiber.dispose()
  expect(await turn(agent, TASK)).toEqual(GAVE_UP)
})
