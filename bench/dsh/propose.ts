/**
 * Usage: jiti bench/dsh/propose.ts BASE_URL MODEL [--schema]. Counts the valid proposals of an OpenAI-compatible
 * model, asked as the plugin asks. With --schema the reply is held to one, as it is in Pawl.
 */
import { describeHarness } from '../../packages/dsh-plugin/src/harness.ts'
import { askProposer } from '../../src/harness/proposer.ts'
import { admissibility } from '../../src/improve/admissibility.ts'
import { propose } from '../../src/improve/propose/propose.ts'
import { resolveModel } from '../../src/models/resolve.ts'

const [baseUrl, name, held] = process.argv.slice(2)
if (!baseUrl || !name) throw new Error('Pass a base URL and a model name.')

/** A task, the call that an agent keeps making, and the error that it keeps getting. */
const FAILURES = [
  ['Show me the config.', 'read', { path: 'config.yml' }, 'No such file. Did you mean config.yaml?'],
  ['Run the tests.', 'bash', { command: 'npm test' }, 'This project uses pnpm. Run pnpm test.'],
  ['Rename the function.', 'edit', { old: 'foo', new: 'bar' }, 'Read the file before you edit it.'],
  ['Find the TODO notes.', 'grep', { pattern: 'TODO(' }, 'Invalid regular expression: unclosed group'],
  ['Run the script.', 'bash', { command: 'python run.py' }, 'python: command not found'],
  ['Look up order ab12.', 'lookup', { id: 'ab12' }, 'Order ids are upper case.'],
  ['Book the room for Monday.', 'book', { date: '3/4' }, 'The date must be YYYY-MM-DD.'],
  ['Summarize the log.', 'read', { path: 'app.log' }, 'The file is too large. Pass offset and limit.'],
  ['Save the report.', 'write', { path: '/report.md' }, 'The path is outside the workspace.'],
  ['Build the project.', 'bash', { command: './build.sh' }, 'No network. Use --offline.'],
] as const

const model = await resolveModel(name, { baseUrl, env: process.env, retry: { idleTimeout: 600_000 } })
const total = { valid: 0, admissible: 0 }
for (const [task, tool, input, error] of FAILURES) {
  const harness = describeHarness({
    persona: 'You are a clerk.',
    tools: [{ name: tool, description: tool }],
    rows: [],
    edits: [],
  })
  const steps = Array(3).fill(`${tool} ${JSON.stringify(input)} failed: ${error}`)
  const failures = [{ task, steps, reason: `${tool} failed 3 times: ${error}` }]
  const proposal = await propose(
    (prompt) => askProposer(model, { ...prompt, schema: held ? prompt.schema : undefined }),
    { harness, failures, want: 'pair' },
  )
  console.log(`${task} ${error}`)
  if (!proposal.ok) console.log(`  ${proposal.reason}: ${proposal.lastError}`)
  else total.valid += 1
  for (const edit of proposal.ok ? proposal.edits : []) {
    const { code } = admissibility(edit, harness)
    console.log(`  ${code} ${edit.operation} ${JSON.stringify(edit.content)}`)
    if (code === 'ok') total.admissible += 1
  }
}
console.log(
  `${total.valid} of ${FAILURES.length} proposals were valid, with ${total.admissible} admissible edits.`,
)
