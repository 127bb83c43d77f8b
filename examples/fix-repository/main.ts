import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { RunEvent } from 'pawl-agent'
import { abandon, flags, pawl, scratch } from '../walkthrough.ts'

const here = fileURLToPath(new URL('.', import.meta.url))
// Adoption changes the folder, and the example's own must keep its bug.
const repository = join(scratch, 'repository')
cpSync(join(here, 'repository'), repository, { recursive: true })
process.env.REPOSITORY = repository

const { status, output } = await pawl(here, 'run', 'app.ts', 'Make the tests pass.', '--id', 'fix', ...flags)
if (status !== 'completed') abandon('the repository was not fixed.')

for (const event of (await pawl(here, 'events', 'fix')) as RunEvent[]) {
  if (event.type === 'report.validated') console.log(`  The check ${event.passed ? 'passed' : 'failed'}.`)
  if (event.type !== 'tool.finished' || !event.outcome.ok || event.name !== 'shell') continue
  console.log(`  shell: ${String(event.outcome.value).split('\n', 2).join(' ')}`)
}
console.log(`\n${output}\nsrc/total.mjs is now:\n${readFileSync(join(repository, 'src/total.mjs'), 'utf8')}`)
