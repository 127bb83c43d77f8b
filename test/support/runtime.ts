import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ApplicationRuntime } from 'pawl-agent'
import { onTestFinished } from 'vitest'
import { newStore } from './store.ts'

/** A folder that goes when the test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** A runtime that closes when the test ends, on a new store unless one is given. */
export async function openRuntime(options = {}) {
  const runtime = await ApplicationRuntime.open({ ...options, store: options.store ?? (await newStore()) })
  onTestFinished(() => runtime.close())
  return runtime
}

export const eventsOf = async (runtime, id, type = undefined) => {
  const events = []
  for await (const event of runtime.events(id)) if (!type || event.type === type) events.push(event)
  return events
}

/** A scripted turn that calls one tool. */
export const call = (name, input = {}) => ({ calls: [{ name, input }] })
