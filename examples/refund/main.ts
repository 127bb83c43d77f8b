import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { abandon, flags, pawl, scratch } from '../walkthrough.ts'

const here = fileURLToPath(new URL('.', import.meta.url))
const payments = join(scratch, 'payments.jsonl')
writeFileSync(payments, '')
process.env.PAYMENTS = payments

const task = 'Both of my orders went wrong. I want my money back.'
const { pending = [] } = await pawl(here, 'run', 'app.ts', task, '--id', 'ticket', ...flags)
for (const { id, input } of pending) console.log(`  ${id}: ${JSON.stringify(input)}`)
const [first, ...others] = pending
if (!first) abandon('no refund was proposed.')

// No process is left. The app changes, so the run is blocked until someone moves it over.
await pawl(here, 'resume', 'ticket', '--app', 'app-v2.ts')
await pawl(here, 'migrate', 'ticket', '--app', 'app-v2.ts')

// Two people approve the first refund at once. One of them is told that it is already decided.
await Promise.all([pawl(here, 'approve', 'ticket', first.id), pawl(here, 'approve', 'ticket', first.id)])
for (const { id } of others) await pawl(here, 'deny', 'ticket', id, '--reason', 'A day is not enough.')
const { status, output } = await pawl(here, 'resume', 'ticket')

console.log(`\n${output}\n\nPayments:\n${readFileSync(payments, 'utf8')}`)
process.exitCode = status === 'completed' ? 0 : 1
