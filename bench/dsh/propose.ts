/** Usage: jiti bench/dsh/propose.ts BASE_URL MODEL. Counts the valid proposals of an OpenAI-compatible model. */
import { ledgerAfter } from './cycle.ts'

const [baseUrl, model] = process.argv.slice(2)
if (!baseUrl || !model) throw new Error('Pass a base URL and a model name.')

/** A task, the call that a scripted agent keeps making, and the error that it keeps getting. */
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

async function ask({ system, messages }) {
  const response = await fetch(`${baseUrl}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      model,
      temperature: 0,
      // A small model on a CPU can't write the 4,096 that the plugin allows within its time limit.
      max_tokens: 200,
      messages: [
        { role: 'system', content: system },
        { role: 'user', content: messages[0].content[0].text },
      ],
    }),
  })
  if (!response.ok) throw new Error(`The server answered ${response.status}.`)
  const text = (await response.json()).choices[0].message.content
  console.log(`  ${JSON.stringify(text)}`)
  return { text }
}

const total = { valid: 0, admissible: 0 }
for (const [task, tool, input, error] of FAILURES) {
  console.log(task)
  const agent = ({ messages }) => (messages.length < 7 ? { call: tool, input } : { text: 'No luck.' })
  const tools = { [tool]: () => Promise.reject(new Error(error)) }
  const { ledger, queue } = await ledgerAfter(
    task,
    (request) => (request.sessionId ? agent : ask)(request),
    tools,
  )
  const [{ event, payload }] = ledger
  console.log(`  ${event === 'propose/failed' ? payload.reason : `valid, ${queue.length} admissible`}`)
  total.valid += Number(event !== 'propose/failed')
  total.admissible += queue.length
}
console.log(
  `${total.valid} of ${FAILURES.length} proposals were valid, with ${total.admissible} admissible edits.`,
)
