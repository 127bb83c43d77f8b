import { createHash } from 'node:crypto'
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { check } from 'pawl-agent'
import { describe, expect, test, vi } from 'vitest'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { appOf, expectRefusal, runOf } from './support.ts'

function payer(pay = {}, script = [call('pay'), 'Paid.']) {
  return appOf(script, { role: { tools: ['pay'] }, tools: { pay: { run: vi.fn(() => 'Sent.'), ...pay } } })
}

async function exported(app) {
  const [folder, run] = [scratch(), await runOf(app)]
  await run.runtime.export('r', folder)
  return { ...run, folder }
}

/** Rewrites an export's journal, and its manifest to match, as only a forger would. */
function forge(folder, edit) {
  const [journal, manifest] = ['journal.jsonl', 'manifest.json'].map((name) => join(folder, name))
  const entries = readFileSync(journal, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  edit((type) => entries.findLast((entry) => entry.type === type))
  const text = entries.map((entry) => `${JSON.stringify(entry)}\n`).join('')
  const sealed = JSON.parse(readFileSync(manifest, 'utf8'))
  sealed.files['journal.jsonl'] = `sha256:${createHash('sha256').update(text).digest('hex')}`
  writeFileSync(journal, text)
  writeFileSync(manifest, JSON.stringify(sealed))
}

describe('a rewind', () => {
  test('takes back the work, and keeps the journal and what was spent', async () => {
    const answers = vi.fn().mockReturnValueOnce('First.').mockReturnValue('Second.')
    const { runtime, events, show } = await runOf(appOf(answers, { limits: { steps: 2 } }))
    const before = await events()
    expect(await runtime.rewind('r', { to: 1 })).toMatchObject({ status: 'stopped', output: null })
    expect(await events()).toEqual([...before, expect.objectContaining({ type: 'run.rewound' })])
    expect((await show()).candidates).toEqual([])
    expect((await runtime.resume('r')).output).toBe('Second.')

    await runtime.rewind('r', { to: 1 })
    expect((await runtime.resume('r')).error.code).toBe('limit_exceeded')
    await runtime.rewind('r', { to: before.length })
    expect((await runtime.resume('r')).output).toBe('First.')
  })

  test.each(['write', 'idempotent'])('names the %s effect that it would cross', async (effect) => {
    const app = payer({ effect })
    const { runtime, events } = await runOf(app)
    const [{ seq, operation }] = await events('tool.finished')
    await expect(runtime.rewind('r', { to: seq - 1 })).rejects.toThrow(`"pay" (operation ${operation})`)
    await runtime.rewind('r', { to: seq })
    expect((await runtime.resume('r')).output).toBe('Paid.')
    expect(app.tools.pay.run).toHaveBeenCalledOnce()
  })

  test('crosses an effect of unknown outcome only once a person says that it was not done', async () => {
    const { runtime, result } = await runOf(payer({ timeout: 200, run: () => new Promise(() => {}) }))
    await expectRefusal(runtime, 'r', 'rewind_barrier', () => runtime.rewind('r', { to: 1 }))
    await runtime.settle('r', result.pending[0].id, { done: false })
    expect((await runtime.rewind('r', { to: 1 })).status).toBe('stopped')
  })

  test.each([0, 1.5, 999, Number.NaN])('to %s is refused', async (to) => {
    const { runtime } = await runOf(appOf(['Ok.']))
    await expectRefusal(runtime, 'r', 'invalid_position', () => runtime.rewind('r', { to }))
  })
})

test("a fork outlives its parent's deletion, bodies and all", async () => {
  const answer = 'Long. '.repeat(10_000)
  const { runtime, events } = await runOf(appOf([answer]))
  await runtime.fork('r', { at: (await events('report.submitted'))[0].seq, id: 'copy' })
  await runtime.delete('r')
  expect((await runtime.resume('copy')).output).toBe(answer)
})

test.each(['fork', 'import'])('a copy by %s does not pay a second time, nor use an approval', async (how) => {
  const [app, folder] = [payer({ approval: true }), scratch()]
  const { runtime, result, events } = await runOf(app)
  await runtime.approve('r', result.pending[0].id)
  await runtime.export('r', folder)
  const at = (await events()).length
  await (how === 'fork' ? runtime.fork('r', { at, id: 'copy' }) : runtime.import(folder, { id: 'copy' }))
  await runtime.resume('r')

  const { pending } = await runtime.resume('copy')
  expect(pending).toMatchObject([{ kind: 'outcome_unknown' }])
  await runtime.settle('copy', pending[0].id, { done: false })
  expect((await runtime.resume('copy')).pending).toMatchObject([{ kind: 'approval' }])
  expect(app.tools.pay.run).toHaveBeenCalledOnce()
})

describe.each(['model.replied', 'report.validated'])('a fork at %s, whose original then adopts', (type) => {
  async function forked(adopt) {
    const { runtime, result, events } = await runOf(
      appOf(['Notes.'], { adopt: { ...adopt, approval: true } }),
    )
    await runtime.fork('r', { at: (await events(type))[0].seq, id: 'copy' })
    await runtime.approve('r', result.pending[0].id)
    await runtime.resume('r')
    return { runtime, ...(await runtime.resume('copy')) }
  }

  test('does not adopt the same result unasked', async () => {
    const run = vi.fn()
    expect((await forked({ run })).pending).toMatchObject([{ kind: 'outcome_unknown', name: 'adopt' }])
    expect(run).toHaveBeenCalledOnce()
  })

  test("adopts under the original's operation id, which a lookup finds and a target drops", async () => {
    const published = []
    const run = (_, { operationId }) => published.push(operationId)
    const lookup = ({ operationId }) => published.find((it) => it === operationId)
    expect((await forked({ run, lookup })).status).toBe('completed')

    const { runtime, pending } = await forked({ run, effect: 'idempotent' })
    await runtime.approve('copy', pending[0].id)
    await runtime.resume('copy')
    expect(published).toEqual([published[0], published[1], published[1]])
  })
})

describe('an export', () => {
  const repaired = () =>
    appOf(['TODO', 'Ok.'], { checks: [check.notMatch('done', /TODO/)], adopt: { run: () => 1 } })
  const body = (folder) => join(folder, 'artifacts', readdirSync(join(folder, 'artifacts'))[0])
  const adding = (name) => (folder) => appendFileSync(join(folder, name), ' ')
  const forging = (type, change) => (folder) => forge(folder, (last) => change(last(type)))

  test('holds the events and the ledger, and overwrites nothing', async () => {
    const { runtime, folder, events, show } = await exported(repaired())
    const read = (name) => readFileSync(join(folder, name), 'utf8').trim()
    expect(
      read('events.jsonl')
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual(await events())
    expect(JSON.parse(read('candidate_ledger.json')).candidates).toEqual((await show()).candidates)
    await expect(runtime.export('r', folder)).rejects.toMatchObject({ code: 'folder_not_empty' })
    await expectRefusal(runtime, 'r', 'run_exists', () => runtime.import(folder))
  })

  test.each([
    ['a changed journal', 'export_tampered', adding('journal.jsonl')],
    ['changed events', 'export_tampered', adding('events.jsonl')],
    ['a changed ledger', 'export_tampered', adding('candidate_ledger.json')],
    ['a changed body', 'export_tampered', (folder) => writeFileSync(body(folder), '"Other."')],
    ['a lost body', 'export_tampered', (folder) => rmSync(body(folder))],
    ['no manifest', 'export_invalid', (folder) => rmSync(join(folder, 'manifest.json'))],
    [
      'a changed snapshot',
      'snapshot_tampered',
      forging('run.created', ({ snapshot }) => snapshot.declaration.checks.pop()),
    ],
    ['a gap', 'journal_corrupt', forging('run.completed', (entry) => entry.seq++)],
    [
      'a failed candidate adopted',
      'candidate_not_validated',
      forging('candidate.adopted', (entry) => Object.assign(entry, { candidate: 'c1' })),
    ],
    [
      'an unvalidated one adopted',
      'candidate_not_validated',
      forging('candidate.validated', ({ validation }) => Object.assign(validation, { candidate: 'c1' })),
    ],
    [
      'one adopted that is not as reported',
      'candidate_not_validated',
      forging('report.submitted', ({ report }) => report.candidates[0].artifact.length++),
    ],
  ])('with %s is refused as %s, and nothing is stored', async (_, code, damage) => {
    const [{ folder }, runtime] = [await exported(repaired()), await openRuntime()]
    damage(folder)
    await expect(runtime.import(folder)).rejects.toMatchObject({ code })
    expect(await runtime.list()).toEqual([])
  })
})

test('a run of revision 2 can be read and exported, and every write to it is refused', async () => {
  const app = payer({ approval: true })
  const { folder, result } = await exported(app)
  forge(folder, (last) => Object.assign(last('run.created'), { protocol: 2 }))
  const [runtime, again] = [await openRuntime({ applications: [app] }), scratch()]
  const { id } = result.pending[0]
  await runtime.import(folder)

  const writes = {
    run: [app, 'Do it.', { id: 'r' }],
    resume: ['r', { limits: { steps: 9 } }],
    send: ['r', 'More.'],
    stop: ['r'],
    cancel: ['r'],
    approve: ['r', id],
    deny: ['r', id],
    answer: ['r', id, 'Yes.'],
    settle: ['r', id, { done: true }],
    rewind: ['r', { to: 1 }],
    fork: ['r', { at: 1 }],
    migrate: ['r'],
  }
  for (const [verb, input] of Object.entries(writes)) {
    await expectRefusal(runtime, 'r', 'recursive_revision_2_read_only', () => runtime[verb](...input))
  }
  expect(await runtime.list()).toHaveLength(1)
  expect(await runtime.show('r')).toMatchObject(result)
  expect(await eventsOf(runtime, 'r', 'pending.opened')).toHaveLength(1)
  await runtime.export('r', again)
  const [before, after] = [folder, again].map((each) => readFileSync(join(each, 'journal.jsonl'), 'utf8'))
  expect(after).toBe(before)
})
