import { check } from 'pawl-agent'
import { describe, expect, test } from 'vitest'
import { call } from '../support/runtime.ts'
import { appOf, expectRefusal, runOf, textOf, together } from './support.ts'

const delegate = (...objectives) =>
  call('delegate_task', { tasks: objectives.map((objective) => ({ objective })) })
const review = (task, decision = 'accept', notes = undefined) =>
  call('review_task', { task, decision, notes })
const led = (script, helper, more = {}) => appOf(script, { helpers: { helper }, ...more })
const careless = { script: () => 'TODO', checks: [check.notMatch('done', /TODO/)] }

test('children work at the same time, each in a fresh context with the root objective in view', async () => {
  let meet
  const met = new Promise((resolve) => {
    meet = resolve
  })
  const script = ({ prompt }) => {
    if (textOf(prompt[1]).startsWith('Left')) return met
    meet('West.')
    return 'East.'
  }
  const tasks = [
    { objective: 'Left', acceptance: ['Short'], constraints: ['Polite'], inputs: '42' },
    { objective: 'Right' },
  ]
  const app = led([call('delegate_task', { tasks }), together(review('t1'), review('t2')), 'Both.'], {
    script,
  })
  const { result, told, show } = await runOf(app, 'Look around.')

  const [, task, ...rest] = app.roles.helper.model.requests[0].prompt
  expect(textOf(task)).toMatch(/^Left.*Short.*Polite.*42.*Look around\.$/s)
  expect(rest).toEqual([])
  expect((await told())[0]).toMatch(/t1 is done.*West\..*t2 is done.*East\./s)
  expect(result).toMatchObject({ output: 'Both.', usage: { modelCalls: 5 } })
  expect((await show()).traces.map(({ id, parent, status }) => [id, parent, status])).toEqual([
    ['root', undefined, 'done'],
    ['t1', 'root', 'done'],
    ['t2', 'root', 'done'],
  ])
})

test('a single task, sent without its list, is understood', async () => {
  const app = led([call('delegate_task', { objective: 'Go', role: null }), review('T1', 'Accept'), 'Ok.'], {
    script: ['Hi.'],
  })
  expect((await (await runOf(app)).show()).traces[1]).toMatchObject({
    contract: { objective: 'Go' },
    review: { decision: 'accept' },
  })
})

describe('reviews', () => {
  test('a report that failed validation cannot be accepted', async () => {
    const app = led([delegate('Go'), review('t1'), review('t1', 'reject'), 'Alone.'], careless)
    const { result, told, events, show } = await runOf(app)
    expect((await told()).slice(0, 2)).toEqual([
      expect.stringContaining('t1 failed, and cannot be accepted'),
      expect.stringMatching(/^report_not_validated: .*"revise" or "reject"/),
    ])
    expect(await events('review.decided')).toMatchObject([{ review: { decision: 'reject' } }])
    expect(result.output).toBe('Alone.')
    expect((await show()).candidates.map(({ state }) => state)).toEqual([
      ...Array(4).fill('discarded'),
      'adopted',
    ])
  })

  test('a rejected child stays failed in a later turn', async () => {
    const { runtime, show } = await runOf(
      led([delegate('Go'), review('t1', 'reject'), 'One.', 'Two.'], careless),
    )
    await runtime.send('r', 'Again.')
    expect((await show()).traces[1].status).toBe('failed')
  })

  test('a child that is sent back goes on with the notes, and is reviewed again', async () => {
    const app = led([delegate('Go'), review('t1', 'revise', 'Louder.'), 'Early.', review('t1'), 'Ok.'], {
      script: ['hi', 'HI'],
    })
    const { result, told, events } = await runOf(app)
    expect(textOf(app.roles.helper.model.requests[1].prompt.at(-1))).toContain('Louder.')
    expect((await told())[1]).toContain('HI')
    expect((await events('answer.refused'))[0].reason).toMatch(/^children_unreviewed: .*t1/)
    expect(result.output).toBe('Ok.')
  })

  test('a parent reviews only its own children, once, and after it has seen their results', async () => {
    const early = together(delegate('Go'), review('t1'))
    const app = led([early, review('t2'), review('root'), review('t1'), review('t1', 'reject'), 'Ok.'], {
      script: ['Hi.'],
    })
    const { events } = await runOf(app)
    const refusals = (await events('tool.finished')).flatMap(
      ({ outcome }) => outcome.message?.split(':')[0] ?? [],
    )
    expect(refusals).toEqual(['review_not_due', 'unknown_handle', 'unknown_handle', 'review_not_due'])
    expect(await events('review.decided')).toHaveLength(1)
  })

  test("a parent can report only after its reviews, and fork a child's draft only once it has accepted it", async () => {
    const [fork, report] = [
      call('fork_candidate', { from: 't1-c1' }),
      (selected) => call('submit_task_report', { selected }),
    ]
    const script = [
      delegate('Go'),
      fork,
      call('submit_candidate', { content: 'Mine.' }),
      report('c1'),
      review('t1'),
      fork,
      report('c2'),
    ]
    const helper = { drafts: true, script: [call('submit_candidate', { content: 'Theirs.' }), report('c1')] }
    const { result, events } = await runOf(led(script, helper, { role: { drafts: true } }))
    const refusals = (await events('tool.finished')).flatMap(
      ({ outcome }) => outcome.message?.split(':')[0] ?? [],
    )
    expect(refusals).toEqual(['unknown_handle', 'children_unreviewed'])
    expect(result.output).toBe('Theirs.')
  })
})

test.each([
  ['children', { children: 1 }, 1],
  ['depth', { depth: 0 }, 0],
])('a spent %s limit fails the run by name, and can be raised', async (name, limits, spent) => {
  const app = led(
    [delegate('A', 'B'), together(review('t1'), review('t2')), 'Ok.'],
    { script: ['Hi.'] },
    { limits },
  )
  const { runtime, result, events } = await runOf(app)
  expect(result).toMatchObject({ status: 'failed', error: { code: 'limit_exceeded' } })
  expect(result.error.message).toContain(`${name} limit of ${spent}`)
  expect(await events('task.delegated')).toEqual([])
  expect((await runtime.resume('r', { limits: { [name]: 2 } })).output).toBe('Ok.')
})

test('questions from several children wait together, and each answer reaches its asker', async () => {
  const script = ({ prompt, step }) =>
    step ? prompt.at(-1).content[0].output.value : call('ask_human', { question: textOf(prompt[1])[0] })
  const app = led([delegate('A', 'B'), together(review('t1'), review('t2')), 'Ok.'], {
    script,
    askHuman: true,
  })
  const { runtime, result, told } = await runOf(app)
  const [a, b] = result.pending.toSorted((one, other) => one.trace.localeCompare(other.trace))
  expect(result.status).toBe('waiting')
  expect([a, b]).toMatchObject([
    { kind: 'question', trace: 't1', reason: 'A' },
    { kind: 'question', trace: 't2', reason: 'B' },
  ])

  await expectRefusal(runtime, 'r', 'wrong_decision', () => runtime.approve('r', a.id))
  await runtime.answer('r', b.id, 'For B.')
  await expectRefusal(runtime, 'r', 'not_pending', () => runtime.answer('r', b.id, 'Twice.'))
  expect(await runtime.resume('r')).toMatchObject({ status: 'waiting', pending: [{ id: a.id }] })
  await runtime.answer('r', a.id, 'For A.')
  expect((await runtime.resume('r')).output).toBe('Ok.')
  expect((await told())[2]).toMatch(/t1 is done.*For A\..*t2 is done.*For B\./s)
})
