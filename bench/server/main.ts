/** Usage: npm run bench -- server [--only runs|steps|clients]. `steps` needs Chromium on the PATH. */
import { parseArgs } from 'node:util'
import { type Target, targets } from '../report.ts'
import { longRun } from './long-run.ts'
import { manyClients } from './many-clients.ts'
import { manyRuns } from './many-runs.ts'

const { only } = parseArgs({ options: { only: { type: 'string' } }, strict: false }).values
const measured: Target[] = []
for (const [name, part] of Object.entries({ runs: manyRuns, clients: manyClients, steps: longRun })) {
  if (!only || only === name) measured.push(...(await part()))
}
targets(measured)
