import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { announcer, TASK } from '../../examples/reference/app.ts'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'

// Each task names the tool's job outright, so that even a very small model can be expected to do it.
const { PAWL_MODEL: model, PAWL_BASE_URL: baseUrl } = process.env
if (!model) throw new Error('Set PAWL_MODEL, and PAWL_BASE_URL for a server of your own.')
const timeout = 1_200_000

/** Runs an app, and stops it early at the first event of the type `until`. */
async function attempt(app, task, until = undefined) {
  const [runtime, stopping] = [await openRuntime({ model, baseUrl }), new AbortController()]
  const onEvent = ({ type }) => type === until && stopping.abort()
  const settings = { temperature: 0, maxOutputTokens: 150 }
  const full = { id: 'protocol', version: '1', ...app, settings, limits: { steps: 8 } }
  const { id } = await runtime.run(full, task, { onEvent, signal: stopping.signal })
  for (const { trace, content } of await eventsOf(runtime, id, 'model.replied')) {
    console.log(trace, JSON.stringify(content.map(({ text, toolName, input }) => text ?? [toolName, input])))
  }
  return { runtime, ...(await runtime.show(id)) }
}

test('it asks a person, and uses the answer', { timeout }, async () => {
  const roles = { main: { instructions: 'You help with bookings.', askHuman: true } }
  const { runtime, id, pending } = await attempt({ roles }, 'Ask the human which city they want to visit.')
  expect(pending).toMatchObject([{ kind: 'question' }])
  await runtime.answer(id, pending[0].id, 'Lisbon')
  expect((await runtime.resume(id)).output).toContain('Lisbon')
})

test('it saves its progress', { timeout }, async () => {
  const roles = { main: { instructions: 'You keep track of your work.', progress: true } }
  const { traces } = await attempt(
    { roles },
    'Update the task progress: the phase is "planning".',
    'progress.revised',
  )
  expect(traces[0].progress).toMatchObject([{ revision: 1, phase: 'planning' }])
})

test('it saves a draft, and reports it', { timeout }, async () => {
  const instructions = 'Save your draft with submit_candidate, then finish with submit_task_report.'
  const task = 'Submit a candidate draft with the content "Tea is ready."'
  const { output, traces } = await attempt({ roles: { main: { instructions, drafts: true } } }, task)
  expect([output, traces[0].candidates]).toEqual(['Tea is ready.', ['c1']])
})

test('it delegates, and reviews what comes back', { timeout }, async () => {
  const roles = {
    main: { instructions: 'Delegate the task to a helper, then review the result.', delegates: ['helper'] },
    helper: { instructions: 'Answer in one sentence.' },
  }
  const { runtime, id } = await attempt(
    { roles },
    'Delegate this task: name the capital of France.',
    'review.decided',
  )
  expect(await eventsOf(runtime, id, 'review.decided')).toMatchObject([{ child: 't1' }])
})

test('it takes the reference app to a published result', { timeout }, async () => {
  const site = new Sqlite(join(scratch(), 'site.db'))
  await attempt(announcer(site), TASK)
  expect(site.prepare('SELECT body FROM posts').pluck().all()).toEqual([expect.stringContaining('49')])
  site.close()
})
