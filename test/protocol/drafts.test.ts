import { check } from 'pawl-agent'
import { describe, expect, test } from 'vitest'
import { call } from '../support/runtime.ts'
import { appOf, runOf, textOf, together } from './support.ts'

const draft = (content) => call('submit_candidate', { content })
const report = (selected, more = {}) => call('submit_task_report', { selected, ...more })
const progress = (expected_revision, phase, more = {}) =>
  call('update_task_progress', { expected_revision, phase, ...more })
const writer = (script, more = {}) =>
  appOf(script, { role: { drafts: true, progress: true }, checks: [check.notMatch('done', /TODO/)], ...more })

describe('progress', () => {
  test('a stale expected_revision is refused with the current one, and writes no revision', async () => {
    const { told, show } = await runOf(
      writer([
        progress(0, 'first'),
        progress(0, 'stale'),
        progress(5, 'ahead'),
        progress(1, 'second'),
        'Done.',
      ]),
    )
    const conflict = expect.stringMatching(/^revision_conflict: .*"phase":"first".* expected_revision 1\.$/)
    expect((await told()).slice(1, 3)).toEqual([conflict, conflict])
    expect((await show()).traces[0].progress).toEqual([
      { revision: 1, phase: 'first' },
      { revision: 2, phase: 'second' },
    ])
  })

  test('of two updates from one revision, the first wins', async () => {
    const { events } = await runOf(writer([together(progress(0, 'one'), progress(0, 'two')), 'Done.']))
    expect(await events('progress.revised')).toMatchObject([{ progress: { phase: 'one' } }])
  })

  test('a revision holds no status, verdict or revision of the model’s choosing', async () => {
    const { show } = await runOf(
      writer([progress(0, 'x', { status: 'done', passed: true, revision: 9 }), 'Ok.']),
    )
    expect((await show()).traces[0].progress).toEqual([{ revision: 1, phase: 'x' }])
  })

  test('a report binds the revision of its moment, and nothing changes after it', async () => {
    const last = together(report('c1'), progress(1, 'late'), draft('Late.'))
    const { show, told } = await runOf(writer([progress(0, 'x'), draft('Good.'), last]))
    const [root] = (await show()).traces
    expect(root).toMatchObject({ report: { progressRevision: 1 }, progress: [{}], candidates: ['c1'] })
    expect((await told()).slice(-2)).toEqual(Array(2).fill(expect.stringMatching(/^already_reported/)))
  })
})

describe('candidates', () => {
  test('the selected candidate decides, whatever the others come to', async () => {
    const { result, show } = await runOf(
      writer([draft('Good.'), draft('TODO'), report('c1', { candidates: ['c2'] })]),
    )
    expect(result.output).toBe('Good.')
    expect((await show()).candidates).toMatchObject([
      { state: 'adopted', validations: [{ passed: true }] },
      { state: 'discarded', validations: [{ passed: false }] },
    ])
  })

  test('after a failure the model hears each verdict, and may select one that passed', async () => {
    const app = writer([draft('Good.'), draft('TODO'), report('c2', { candidates: ['c1'] }), report('c1')])
    expect((await runOf(app)).result.output).toBe('Good.')
    expect(textOf(app.model.requests[3].prompt.at(-1))).toMatch(
      /c1 passed\.\nc2 failed:\n- Check "done" failed/,
    )
  })

  test('a fork with no content is a copy, with its lineage', async () => {
    const { show } = await runOf(
      writer([draft('Good.'), call('fork_candidate', { from: 'c1' }), report('c2')]),
    )
    const [first, second] = (await show()).candidates.map(({ ref }) => ref)
    expect(second).toMatchObject({ parent: first.id, artifact: first.artifact })
  })

  test('a remark after saved drafts is not taken for the result', async () => {
    const { result, events } = await runOf(writer([draft('Good.'), 'I have saved the draft.', report('c1')]))
    expect(result.output).toBe('Good.')
    expect((await events('answer.refused'))[0].reason).toContain('submit_task_report with {"selected": "c1"}')
  })

  test('a role that has saved no draft may answer, and be repaired, in plain text', async () => {
    expect((await runOf(writer(['TODO', 'Good.']))).result.output).toBe('Good.')
  })

  test('a draft of an earlier turn must be forked before it is reported', async () => {
    const { runtime, told } = await runOf(
      writer([
        draft('One.'),
        report('c1'),
        report('c1'),
        call('fork_candidate', { from: 'c1' }),
        report('c2'),
      ]),
    )
    expect((await runtime.send('r', 'Again.')).output).toBe('One.')
    expect((await told())[2]).toMatch(/^unknown_handle/)
  })
})

describe('what a model gets wrong', () => {
  test.each([
    [report('c9'), /^unknown_handle: "c9" is no saved draft .* Valid choices: c1\.$/],
    [report('c1', { artifacts: ['a1'] }), /^unknown_handle: "a1" is no artifact/],
    [call('fork_candidate', { from: 'Good.' }), /^unknown_handle: .* Valid choices: c1\.$/],
    [call('submit_candidate', { text: 'x' }), /^invalid_arguments: content: .* Call submit_candidate again/],
    [progress('soon', 'x'), /^invalid_arguments: expected_revision: /],
    [call('ask_human', { question: 'Why?' }), /^There is no tool "ask_human"/],
  ])('%j is refused, with what to do next', async (turn, advice) => {
    const { result, told } = await runOf(writer([draft('Good.'), turn, report('c1')]))
    expect((await told())[1]).toMatch(advice)
    expect(result.output).toBe('Good.')
  })

  test('slips with one reading are mended', async () => {
    const slips = { findings: '[1] says so', blockers: '["a", "b"]', questions: null, work_items: ['Write'] }
    const { result, show } = await runOf(
      writer([
        progress('0', 'x', slips),
        draft('["kept"]'),
        report(' C1 ', { candidates: 'c1', summary: null }),
      ]),
    )
    expect(result.output).toBe('["kept"]')
    expect((await show()).traces[0].progress).toEqual([
      {
        revision: 1,
        phase: 'x',
        findings: ['[1] says so'],
        blockers: ['a', 'b'],
        work_items: [{ title: 'Write' }],
      },
    ])
  })
})

test.each([
  [{}, []],
  [{ progress: true }, ['update_task_progress']],
  [{ drafts: true }, ['submit_candidate', 'fork_candidate', 'submit_task_report']],
  [{ delegates: ['main'] }, ['delegate_task', 'review_task', 'read_artifact']],
  [{ askHuman: true }, ['ask_human']],
])('a role with %j is offered only %j', async (role, names) => {
  const app = appOf(['Done.'], { role })
  await runOf(app)
  expect(app.model.requests[0].tools.map(({ name }) => name)).toEqual(names)
})
