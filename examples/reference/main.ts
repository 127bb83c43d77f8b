import { mkdirSync } from 'node:fs'
import Sqlite from 'better-sqlite3'
import { ApplicationRuntime, PawlError } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { announcer, TASK } from './app.ts'
import { SCRIPT } from './script.ts'
import { timelineOf } from './timeline.ts'

const STORE = '.pawl/pawl.db'
const SITE = '.pawl/site.db'
const { PAWL_MODEL, PAWL_BASE_URL } = process.env
const model = PAWL_MODEL
  ? { model: PAWL_MODEL, baseUrl: PAWL_BASE_URL || undefined }
  : { model: scriptedModel(SCRIPT) }

console.log(`Model: ${PAWL_MODEL || 'a scripted one. Set PAWL_MODEL to use a real model.'}`)
console.log(`Task:  ${TASK}\n`)

mkdirSync('.pawl', { recursive: true })
const site = new Sqlite(SITE)
const runtime = await ApplicationRuntime.open({ store: STORE })
try {
  const { id, status, output, error } = await runtime.run(announcer(site), TASK, model)
  for (const line of timelineOf(site, id)) console.log(`  ${line}`)
  if (error) fail(error)
  else console.log(`\nPublished: ${JSON.stringify(output)}`)
  console.log(`\nThe run is ${status}. The site's tables are in ${SITE}.`)
  console.log(`To look closer: node dist/cli/main.js show ${id}`)
} catch (error) {
  if (!PawlError.is(error)) throw error
  fail(error)
} finally {
  await runtime.close()
  site.close()
}

function fail({ message, hint = '' }: { message: string; hint?: string }): void {
  console.error(`${message} ${hint}`)
  process.exitCode = 1
}
