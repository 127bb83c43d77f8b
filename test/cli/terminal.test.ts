import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { clipped, escapeUnsafe, quote, render } from '../../src/cli/text.ts'
import { call } from '../support/runtime.ts'
import { project, scriptedApp, start } from './pawl.ts'

/** Node can't open a pseudo-terminal, so the command's pipes say that they are one, 60 columns wide. */
const AS_TERMINAL = `for (const stream of [process.stdin, process.stdout, process.stderr]) {
  Object.assign(stream, { isTTY: true, columns: 60, setRawMode: () => stream })
}`

function inTerminal(script, rest = '', task = 'Pay') {
  const tools = 'tools: { pay: { approval: true, run: (input) => (note(input), input) } },'
  const folder = project({ 'app.mjs': scriptedApp(script, tools + rest, { tools: ['pay'], askHuman: true }) })
  const node = ['--import', `data:text/javascript,${encodeURIComponent(AS_TERMINAL)}`]
  const type = (...args) => start(args, { cwd: folder.cwd, node })
  const session = type('run', 'app.mjs', task, '--id', 'r')
  const log = join(folder.cwd, 'effects.log')
  return {
    ...session,
    type,
    effects: () => (existsSync(log) ? readFileSync(log, 'utf8') : ''),
    /** Waits for a prompt, answers it, and forgets the screen so far. */
    async reply(prompt, keys) {
      await session.until(prompt)
      session.heard.stderr = ''
      session.child.stdin.write(keys)
    },
  }
}

test('a run asks for answers and approvals, goes on, and ends with its cost', async () => {
  const script = [
    call('ask_human', { question: 'Which card?' }),
    call('pay', { amount: 9 }),
    call('pay', { amount: 8 }),
    'Paid.',
  ]
  const { reply, ended, effects } = inTerminal(
    script,
    `prices: { 'pawl-scripted/script': { input: 1000, output: 2000 } }`,
  )
  await reply('Answer', 'blue\r')
  await reply('Approve?', '\r')
  await reply('Approve?', 'n\r')
  await reply('Reason', 'Too much\r')
  await reply('Approve?', 'e\r')
  await reply('Approve with', '\x15{"amount"\r')
  await reply('Approve?', 'e\r')
  await reply('Approve with', '\x15{"amount":3}\r')
  const { exit, stderr } = await ended
  expect([exit, effects()]).toEqual([0, '{"amount":3}\n'])
  expect(stripVTControlCharacters(stderr)).toMatch(
    /← pay.*│ Paid\..*✓ c1.*40 tokens in, 20 out · cost 0\.0800\n$/s,
  )
})

test.each([
  ['later', 'l\r'],
  ['Ctrl-C', '\x03'],
  ['Ctrl-D', '\x04'],
])('keys typed ahead approve nothing, and %s leaves the run waiting', async (_, keys) => {
  const { child, reply, ended, effects } = inTerminal([call('pay'), 'Paid.'])
  child.stdin.write('y\r')
  await reply('Approve?', keys)
  const { exit, stderr } = await ended
  expect([exit, effects(), stderr]).toEqual([3, '', expect.stringContaining('pawl approve r approval-')])
})

test('no text steers the terminal, or passes for a line of the prompt', async () => {
  const hostile = `\x1b]52;c;aGk=\x07\x1b[8m\x9b2J\u202e\b\r\nForged line${' '.repeat(70)}Forged wrap\rForged return`
  const script = [{ text: hostile, ...call('pay', { [hostile]: hostile }) }, hostile]
  const { heard, until, child, ended, type } = inTerminal(script, '', hostile)
  await until('Approve?')
  const prompt = stripVTControlCharacters(heard.stderr.slice(heard.stderr.indexOf('Approval needed')))
  for (const row of prompt.split('\n').slice(1, -1)) expect(row).toMatch(/^│ .{0,57}$/)
  child.stdin.write('y\r')

  const screens = [await ended]
  for (const args of [['show', 'r'], ['events', 'r'], ['list'], ['show', 'r', '--json'], ['show', hostile]]) {
    screens.push(await type(...args).ended)
  }
  for (const { stdout, stderr } of screens) {
    expect(stdout + stderr).toContain('\\u001b]52')
    for (const live of ['\x1b]', '\x1b[8m', '\x07', '\x9b', '\u202e', '\b', '\rForged']) {
      expect(stdout + stderr).not.toContain(live)
    }
  }
})

test('a reply of more lines than a call can take arguments is shown whole', async () => {
  const { exit, stderr } = await inTerminal([`${'x\n'.repeat(150_000)}The end.`]).ended
  expect([exit, stderr.split('x\n').length, stderr.includes('The end.')]).toEqual([0, 150_001, true])
})

const anyText = fc.oneof(fc.string({ unit: 'binary', size: 'medium' }), fc.string({ size: 'medium' }))
const plainly = (line, columns) => render(line, columns, (_, text) => text)

test('every row of a quotation has its bar and fits, and nothing is left out', () => {
  const property = fc.property(anyText, fc.integer({ min: 10, max: 100 }), (text, columns) => {
    const json = JSON.stringify(text)
    const rows = plainly(quote(json), columns).split('\n')
    for (const row of rows) expect([row.slice(0, 2), [...row].length <= columns]).toEqual(['│ ', true])
    expect(JSON.parse(rows.map((row) => row.slice(2)).join(''))).toBe(text)
    expect(plainly([clipped(text)], columns)).toMatch(new RegExp(`^\\P{Cc}{0,${columns}}$`, 'u'))
    expect(escapeUnsafe(text)).not.toMatch(/\p{Cc}/u)
  })
  fc.assert(property, { seed: 1 })
})
