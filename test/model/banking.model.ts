import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse } from 'csv-parse/sync'
import { execaNode } from 'execa'
import { expect, test, vi } from 'vitest'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { CUSTOMERS, linesOf, taskFor } from './support-desk.ts'

// The messages are from BANKING77, by PolyAI (Casanueva et al. 2020), CC BY 4.0.
const { PAWL_DATA, PAWL_MODEL } = process.env
if (!PAWL_DATA) throw new Error('Set PAWL_DATA to the folder that holds banking77/test.csv.')
if (!PAWL_MODEL) throw new Error('Set PAWL_MODEL, and PAWL_BASE_URL for a server of your own.')
const rows = parse(readFileSync(join(PAWL_DATA, 'banking77/test.csv')), { columns: true })
const messages = [500, 1000, 1500].map((index) => rows[index].text)

const CLI = join(import.meta.dirname, '../../dist/cli/main.js')
const APP = join(import.meta.dirname, 'support-desk.ts')

/** Starts a run, kills it in its second model call, and resumes it from its id alone. */
async function killAndResume(task) {
  const [store, log] = [await newStore(), join(scratch(), 'log')]
  writeFileSync(log, '')
  const runtime = await openRuntime({ store })
  const pawl = (...words) =>
    execaNode(CLI, [...words, '--store', store, '--json'], { env: { DESK_LOG: log }, reject: false })

  const first = pawl('run', APP, task, '--id', 'ticket')
  const isMidway = async () => {
    if (!(await runtime.list()).length) return false
    return (await eventsOf(runtime, 'ticket')).some(({ type }) => /tool.finished|repair.requested/.test(type))
  }
  await Promise.race([first, vi.waitUntil(isMidway, { timeout: 900_000, interval: 100 })])
  first.kill('SIGKILL')
  const { signal, stderr } = await first
  expect(signal, stderr).toBe('SIGKILL')
  expect(await runtime.show('ticket')).toMatchObject({ status: 'stopped', error: { code: 'interrupted' } })

  return { ...JSON.parse((await pawl('resume', 'ticket')).stdout), lines: linesOf(log) }
}

test('runs on a real model survive a kill, and send only checked replies', {
  timeout: 3_000_000,
}, async () => {
  let completed = 0
  for (const [index, message] of messages.entries()) {
    const id = index % 2 ? 'C17' : 'C42'
    const { status, output, error, usage, lines } = await killAndResume(taskFor(id, message))
    console.log(`${message} → ${status}: ${output ?? error.message}`)

    expect(lines.filter((line) => line.lookedUp)).toHaveLength(usage.toolCalls)
    expect(lines.flatMap((line) => line.sent ?? [])).toEqual(output ? [output] : [])
    // A small model may get it wrong. Its reply must then go nowhere.
    if (status !== 'completed') expect(error.code).toBe('validation_failed')
    else expect(output.toLowerCase()).toContain(CUSTOMERS[id].plan)
    completed += Number(status === 'completed')
  }
  expect(completed).toBeGreaterThan(0)
})
