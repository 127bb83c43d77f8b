// No framework: one committed row for each reply, and one for each result.
import { measure } from '../measure.mjs'
import { openDatabase } from './sqlite.mjs'
import { nextTurn, readPage, TASK, verify } from './workload.mjs'

const connection = openDatabase()
connection.exec('CREATE TABLE messages (seq INTEGER PRIMARY KEY, body TEXT)')
const insert = connection.prepare('INSERT INTO messages (body) VALUES (?)')

async function run() {
  const messages = []
  function append(role, content) {
    messages.push({ role, content })
    insert.run(JSON.stringify(messages.at(-1)))
  }
  append('user', TASK)
  for (;;) {
    const turn = await nextTurn(messages.length)
    append('assistant', turn)
    if (typeof turn === 'string') return turn
    append('tool', await readPage(turn[0][1]))
  }
}

await measure({ run, verify, close: () => connection.close() })
