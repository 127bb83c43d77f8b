import { check } from 'pawl-agent'
import { expect, it } from 'vitest'
import { IDLE, isProposal, overHttp } from '../harness/world.ts'
import { call, openRuntime } from '../support/runtime.ts'
import { appOn, filesIn, folderOf, shell } from './support.ts'

const SCRIPT = {
  component: 'scripts',
  operation: 'add-script',
  content: JSON.stringify({ name: 'mend', description: 'Mends the answer', source: 'echo 42 > answer' }),
}
const checks = [check.command('right', ['grep', '-qx', '42', 'answer'])]
const tasks = (count) => Array.from({ length: count }, (_, index) => ({ input: `Mend it, try ${index}.` }))

it('gives each rollout a copy of its own, and adopts none', async () => {
  const folder = folderOf({ answer: '4' })
  const app = appOn(folder, [shell('printf 2 >> answer'), 'Done.'], { checks })
  expect(await (await openRuntime()).eval(app, tasks(4))).toMatchObject({ tasks: 4, passed: 4 })
  expect(filesIn(folder)).toEqual({ answer: '4' })
})

it('runs no command in a rollout that has no sandbox', async () => {
  const outside = folderOf({})
  const app = appOn(folderOf({}), [shell(`touch ${outside}/made`), 'Done.'], {
    workspace: { sandbox: 'none' },
    checks,
  })
  expect(JSON.stringify(await (await openRuntime()).eval(app, tasks(1)))).toContain('inconclusive')
  expect(filesIn(outside)).toEqual({})
})

it('certifies a script, which is applied only with approval, and is no part of the diff', async () => {
  const folder = folderOf({ answer: '41\n' })
  const { runtime } = await overHttp(({ system, step }) =>
    system.includes('mend:') && step === 0 ? shell('mend') : 'Done.',
  )
  const app = appOn(folder, [], {
    model: undefined,
    checks: [check.match('right', /^\+42$/m)],
    limits: { repairs: 0 },
  })
  const { verdict, revision } = await runtime.improve(app, tasks(60), { edits: [SCRIPT] })
  expect([verdict, filesIn(folder)]).toEqual(['accept', { answer: '41\n' }])
  expect(await runtime.harness.diff(app, revision)).toContainEqual({
    target: 'script mend',
    before: '',
    after: 'echo 42 > answer',
  })

  await expect(runtime.harness.apply(app, revision)).rejects.toMatchObject({ code: 'approval_required' })
  await runtime.harness.apply(app, revision, { allowScripts: true })
  await runtime.run(app, 'Mend it.')
  expect(filesIn(folder)).toEqual({ answer: '42\n' })
}, 180_000)

it('probes a script after a command keeps failing, and never gives it to the live run', async () => {
  let ended
  const cycle = new Promise((resolve) => {
    ended = resolve
  })
  const script = ({ system, step, prompt }) => {
    if (isProposal({ system })) return JSON.stringify({ edits: [SCRIPT, IDLE] })
    if (JSON.stringify(prompt.at(-1)).includes('Exit code 0')) return 'Done.'
    return step < 4 ? shell('mend') : step === 4 ? call('pause') : 'Given up.'
  }
  const app = appOn(folderOf({ answer: '41\n' }), script, {
    roles: { main: { instructions: 'Work.', tools: ['workspace', 'pause'] } },
    improve: { observeOnly: false },
  })
  app.tools = {
    pause: { effect: 'read', run: (_, { runId }) => runId === 'live' && cycle.then(() => 'Go on.') },
  }
  const onEvent = ({ type, record }) =>
    type === 'cycle.recorded' && record.event !== 'probe/completed' && ended(record)
  const { output } = await (await openRuntime()).run(app, 'Mend it.', { id: 'live', onEvent })
  expect(await cycle).toMatchObject({ event: 'compose/applied' })
  expect([output, app.model.requests.at(-1).system]).toEqual(['', 'Work.'])
}, 180_000)
