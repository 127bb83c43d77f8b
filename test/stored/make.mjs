// Usage: npm run fixtures. Makes the fixtures of the current format anew, and leaves those of earlier ones.
import { spawnSync } from 'node:child_process'
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ApplicationRuntime } from 'pawl-agent'
import { ADVICE, desk, echo } from './apps.mjs'

const by = 'fixture'
const app = desk({ refund: () => 'Refund 1', lookup() {}, publish: () => 'Post 1' })

async function untilApproved(runtime, id, using = app) {
  const { pending } = await runtime.run(using, 'Order 7', { id })
  await runtime.approve(id, pending[0].id, { by })
  return runtime.resume(id)
}

const [doomedStore] = process.argv.slice(2)
if (doomedStore) {
  const dying = desk({ refund: () => process.kill(process.pid, 'SIGKILL'), lookup() {}, publish() {} })
  await untilApproved(await ApplicationRuntime.open({ store: doomedStore }), 'killed', dying)
}

const scratch = mkdtempSync(join(tmpdir(), 'pawl-fixtures-'))
const store = join(scratch, 'pawl.db')
const { signal } = spawnSync(process.execPath, [import.meta.filename, store], { stdio: 'inherit' })
if (signal !== 'SIGKILL') throw new Error('The run was not killed in its write.')

// The race has a store of its own, as its rollouts would make the fixture large.
const track = await ApplicationRuntime.open({ store: join(scratch, 'race.db') })
const tasks = Array.from({ length: 40 }, (_, index) => ({ input: `Question ${index}`, expected: 'YES' }))
const edits = [{ component: 'system-prompt', operation: 'set-persona-suffix', content: ADVICE }]
const { revision } = await track.improve(echo, tasks, { edits })
const bundle = await track.harness.export(echo, revision)
await track.close()

const runtime = await ApplicationRuntime.open({ store })
await untilApproved(runtime, 'completed')
await runtime.run(app, 'Order 7', { id: 'waiting' })
await runtime.harness.import(echo, bundle)
await runtime.harness.apply(echo, revision, { by })
await runtime.export('waiting', join(scratch, 'export'))
await runtime.close()

const { format } = JSON.parse(readFileSync(join(scratch, 'export', 'manifest.json'), 'utf8'))
const folder = join(import.meta.dirname, 'fixtures', `format-${format}`)
rmSync(folder, { recursive: true, force: true })
cpSync(join(scratch, 'export'), join(folder, 'export'), { recursive: true })
cpSync(store, join(folder, 'pawl.db'))
writeFileSync(join(folder, 'harness.json'), `${JSON.stringify(bundle)}\n`)
rmSync(scratch, { recursive: true })
console.log(`Wrote ${folder}`)
