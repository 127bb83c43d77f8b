// The least that can resume a run: one committed row for each reply and each result, found by the run's id.
// It checks no input, and has no owner, no events and no model interface.
import { nextTurn, readPage, TASK } from '../workload.mjs'
import { openDatabase } from './sqlite.mjs'

export function open() {
  const connection = openDatabase()
  connection.exec(
    'CREATE TABLE IF NOT EXISTS messages (run TEXT, seq INTEGER, body TEXT, PRIMARY KEY (run, seq))',
  )
  const insert = connection.prepare('INSERT INTO messages VALUES (?, ?, ?)')
  const select = connection.prepare('SELECT body FROM messages WHERE run = ? ORDER BY seq').pluck()

  async function run(id) {
    const messages = select.all(id).map((body) => JSON.parse(body))
    function append(role, content) {
      insert.run(id, messages.length, JSON.stringify({ role, content }))
      messages.push({ role, content })
    }
    if (messages.length === 0) append('user', TASK)
    for (;;) {
      const turn = await nextTurn(messages.length)
      append('assistant', turn)
      if (typeof turn === 'string') return turn
      append('tool', await readPage(turn[0][1]))
    }
  }

  return { run, close: () => connection.close() }
}
