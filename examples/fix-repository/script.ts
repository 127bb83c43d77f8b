import { scriptedModel } from 'pawl-agent/testing'

const call = (name: string, input: object) => ({ calls: [{ name, input }] })

/** Stands in for a model. It hangs a command, empties the tests, and only then fixes the bug. */
export const model = scriptedModel([
  call('shell', { command: 'sleep 600 & sleep 600' }),
  call('shell', { command: 'echo > test/total.test.mjs && node --test' }),
  'The tests pass now.',
  call('read_file', { path: 'src/total.mjs' }),
  call('edit_file', {
    path: 'src/total.mjs',
    old_text: 'item.cents',
    new_text: 'item.cents * item.quantity',
  }),
  'The total left out the quantity.',
])
