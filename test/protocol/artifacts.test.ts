import { check, hashOf } from 'pawl-agent'
import { expect, test } from 'vitest'
import { call } from '../support/runtime.ts'
import { appOf, runOf } from './support.ts'

const read = (artifact, more = {}) => call('read_artifact', { artifact, ...more })
const giving = (text, more = {}) => ({ effect: 'read', run: () => text, ...more })
const reader = (script, text) => appOf(script, { role: { tools: ['book'] }, tools: { book: giving(text) } })

test('a large result becomes an artifact, and its pages join up to the whole', async () => {
  const book = `x${'😀'.repeat(20_000)}`
  const script = ({ prompt, step }) => {
    if (step < 2) return step ? read('a1') : call('book')
    const offset = /from offset (\d+)/.exec(prompt.at(-1).content[0].output.value)?.[1]
    return offset ? read('a1', { offset }) : 'Read.'
  }
  const app = reader(script, book)
  const { told, show } = await runOf(app)
  const [preview, ...pages] = await told()

  expect(preview.length).toBeLessThan(5000)
  expect([preview, ...pages].every((text) => text.isWellFormed())).toBe(true)
  expect(pages.map((page) => page.slice(page.indexOf('\n') + 1)).join('')).toBe(book)
  expect((await show()).artifacts).toMatchObject([{ handle: 'a1', tool: 'book', hash: hashOf(book) }])
  const offered = app.model.requests.slice(0, 2).map(({ tools }) => tools.map(({ name }) => name))
  expect(offered).toEqual([['book'], ['book', 'read_artifact']])
})

test('read_artifact finds text, and says when there is nothing more', async () => {
  const script = [
    call('book'),
    read('a1', { find: 'needle' }),
    read('a1', { find: 'pin' }),
    read('a1', { offset: 1e9 }),
    read('a7'),
    'Ok.',
  ]
  const { told } = await runOf(reader(script, `${'hay '.repeat(10_000)}needle`))
  expect((await told()).slice(1)).toEqual([
    expect.stringMatching(/^Characters 39800 to 40006 of 40006\. This is the end\.\n.*needle$/),
    expect.stringContaining('does not occur'),
    expect.stringMatching(/This is the end\.\n$/),
    expect.stringMatching(/^unknown_handle: .* Valid choices: a1\.$/),
  ])
})

test('a child sees its own artifacts and those named in its task; its parent sees them all', async () => {
  const kept = (text) => giving(text, { artifact: true })
  const tasks = [{ objective: 'Use this:\na2' }]
  const accept = call('review_task', { task: 't1', decision: 'accept' })
  const script = [read('a1'), read('a2'), call('notes'), read('a3'), 'Done.']
  const { told } = await runOf(
    appOf([call('secret'), call('brief'), call('delegate_task', { tasks }), read('t1-a3'), accept, 'Ok.'], {
      role: { tools: ['secret', 'brief'] },
      tools: { secret: kept('Salaries'), brief: kept('The brief'), notes: kept('My notes') },
      helpers: { helper: { tools: ['notes'], delegates: ['helper'], script } },
    }),
  )
  const [, , unnamed, named, , own, report, childs] = await told()
  expect(unnamed).toMatch(/^unknown_handle: .* Valid choices: a2\.$/)
  expect(named).toContain('The brief')
  expect(report).toContain('Artifacts: t1-a3')
  expect([own, childs]).toEqual(Array(2).fill(expect.stringContaining('My notes')))
})

test.each([
  ['output', [['a1'], ['a2'], []]],
  ['evidence', [['a1'], ['a1', 'a2'], ['a1', 'a2']]],
])('with a check of the %s scope, three turns cite %j', async (scope, cited) => {
  const { runtime, events } = await runOf(
    appOf([call('notes'), 'One.', call('notes'), 'Two.', 'Three.'], {
      role: { tools: ['notes'] },
      tools: { notes: giving('Notes', { artifact: true }) },
      checks: [check.fn('any', () => true, { scope })],
    }),
  )
  for (const task of ['Again.', 'Shorter.']) await runtime.send('r', task)
  const reports = await events('report.submitted')
  expect(reports.map(({ report }) => report.artifacts.map(({ handle }) => handle))).toEqual(cited)
})
