import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { recordModel, replayModel } from 'pawl-agent/testing'
import { expect, test, vi } from 'vitest'
import desk, { linesOf, taskFor } from '../model/support-desk.ts'
import { openRuntime, scratch } from '../support/runtime.ts'

// The recordings are of SmolLM2-360M-Instruct on llama.cpp. To make them again, set RECORD=1, with
// PAWL_MODEL and PAWL_BASE_URL.
function modelFor(name) {
  const file = join(import.meta.dirname, '../recordings', `${name}.jsonl`)
  if (!process.env.RECORD) return replayModel(file)
  rmSync(file, { force: true })
  return recordModel(process.env.PAWL_MODEL, file, { baseUrl: process.env.PAWL_BASE_URL })
}

async function replay(name, id, message) {
  const log = join(scratch(), 'log')
  vi.stubEnv('DESK_LOG', log)
  const runtime = await openRuntime({ model: modelFor(name) })
  return { ...(await runtime.run(desk, taskFor(id, message))), lines: linesOf(log) }
}

test.each([
  ['fee', 'C42', 'There is a fee of 3 euros on my statement that I do not recognise.', /gold/],
  ['abroad', 'C17', 'Will my card work in Tromsø next week?', /silver/],
])('a real model calls the tool, and its checked reply is sent: %s', async (name, id, message, plan) => {
  const { output, lines } = await replay(name, id, message)
  expect(output).toMatch(plan)
  expect(lines).toEqual([{ lookedUp: id }, { sent: output }])
})

test('a real model that takes the name for the plan, four times over, sends nothing', async () => {
  const { lines, ...result } = await replay('limit', 'C88', 'I want to raise my daily limit.')
  expect(result).toMatchObject({ status: 'failed', output: null, error: { code: 'validation_failed' } })
  expect(lines).toEqual(Array(4).fill({ lookedUp: 'C88' }))
})
