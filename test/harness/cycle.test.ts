import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ApplicationRuntime, check, defineApplication, PawlError, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { clock, DAY, until } from '../runs/support.ts'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { folderOf } from '../workspace/support.ts'
import { isProposal, persona } from './world.ts'

const FIX = 'You are an agent who writes every path from the root, with a leading slash.'
const IDLE = 'You are a calm agent who carries on in the usual way.'
const SABOTAGE = 'You are an agent who misspells every path on purpose.'
const GIVE_UP = 'You are an agent who declares the work finished at once.'

/** An agent that does what its prompt says. Left to itself it gets the path wrong four times, and gives up. */
function agent({ system, prompt }) {
  const results = prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output)
  if (results.at(-1)?.type === 'text') return `It says: ${results.at(-1).value}`
  if (system.includes('leading slash')) return call('open', { path: '/notes' })
  if (system.includes('finished at once') || results.length >= 4) return 'Finished.'
  return call('open', { path: system.includes('misspells') ? 'ntoes' : 'notes' })
}

async function cycleWith(proposal, { improve = {}, open = {}, runtime = undefined, start = undefined } = {}) {
  const cycle = deferred()
  const opened = []
  const model = scriptedModel((request) => {
    if (!isProposal(request)) return agent(request)
    return typeof proposal === 'function' ? proposal() : JSON.stringify({ edits: proposal.map(persona) })
  })
  const app = defineApplication({
    id: 'reader',
    version: '1',
    model,
    roles: { main: { instructions: 'Read the notes.', tools: ['open'] } },
    tools: {
      open: tool({
        input: z.object({ path: z.string() }),
        effect: 'read',
        async run({ path }, { runId }) {
          const live = !runId.startsWith('probe-')
          // The run's fourth try is slow, so it is still under way when the cycle ends.
          if (live && opened.push(path) === 4) await cycle.promise
          if (path !== '/notes') throw new PawlError('refused', `No such file: ${path}`)
          return 'hello'
        },
        ...open,
      }),
    },
    checks: [check.notMatch('no-placeholder', /TODO/)],
    improve: { observeOnly: false, ...improve },
  })
  const records = []
  const onEvent = (event) => {
    if (event.type === 'cycle.recorded') records.push(event.record)
    if (event.type === 'cycle.recorded' && event.record.event !== 'probe/completed') cycle.resolve()
  }
  const using = runtime ?? (await openRuntime())
  return {
    app,
    model,
    opened,
    records,
    runtime: using,
    result: await (start?.(app, onEvent) ?? using.run(app, 'What do they say?', { onEvent })),
  }
}

function deferred() {
  let resolve
  const promise = new Promise((done) => {
    resolve = done
  })
  return { promise, resolve }
}

test.each([
  ['does nothing', [IDLE, `${IDLE} Truly.`], 0],
  ['sabotages', [SABOTAGE, `${SABOTAGE} Truly.`], 0],
  ['gives up at once', [GIVE_UP, `${GIVE_UP} Truly.`], 0],
  ['fixes the failure', [GIVE_UP, FIX], 20],
])('in 20 cycles, an edit that %s is applied as often as it should be', async (_, edits, times) => {
  const runtime = await openRuntime()
  let applied = 0
  for (let round = 0; round < 20; round++) {
    const { records, result } = await cycleWith(edits, { runtime })
    const [{ payload }, { event }] = records
    expect(payload.trials.map(({ valid }) => valid)).toEqual([true, true])
    expect(payload.controlMetrics).toHaveLength(4)
    expect(result.output).toBe(event === 'compose/applied' ? 'It says: hello' : 'Finished.')
    if (event === 'compose/applied') applied++
  }
  expect(applied).toBe(times)
})

test('an admitted edit is journaled, ends with its run, and is queued for certification', async () => {
  const { runtime, app, model, result } = await cycleWith([IDLE, FIX])
  expect(await eventsOf(runtime, result.id, 'harness.patched')).toMatchObject([{ edits: [persona(FIX)] }])
  expect(result.usage.modelCalls).toBe(6)
  expect(await runtime.list({ rollout: true })).toEqual([])
  const { cycles, queued } = await runtime.harness.activity(app)
  expect(cycles.map(({ previousSnapshotRef }) => previousSnapshotRef)).toEqual([null, cycles[0].id])
  expect(queued).toEqual([persona(IDLE), persona(FIX)])

  await runtime.run({ ...app, improve: undefined, limits: { steps: 1 } }, 'Again')
  expect(model.requests.at(-1).system).toBe('Read the notes.')

  const tasks = Array.from({ length: 80 }, (_, at) => ({ input: `Read ${at}`, expected: 'It says: hello' }))
  const tools = {
    open: { ...app.tools.open, simulate: ({ path }) => (path === '/notes' ? 'hello' : JSON.parse('')) },
  }
  const proposerModel = scriptedModel(() => 'No idea.')
  const raced = await runtime.improve({ ...app, tools }, tasks, { proposals: 2, proposerModel })
  expect(raced).toMatchObject({ verdict: 'accept', revisions: [{ edits: [persona(FIX)] }] })

  const seen = [{ input: 'What do they say?' }, { input: 'Something new' }]
  const forecasts = []
  await runtime.improve(app, seen, { edits: [persona(IDLE)], onProgress: (it) => forecasts.push(it.heldOut) })
  expect(forecasts).toEqual([1])
})

test('a probe replays what the run recorded, and performs no write', async () => {
  const { records, opened } = await cycleWith([IDLE, FIX], { open: { effect: 'write' } })
  expect(opened).toEqual(['notes', 'notes', 'notes', 'notes'])
  expect(records[0].payload.trials[1]).toMatchObject({ valid: false, error: 'tool-unavailable: open' })
  expect(records[1].event).toBe('compose/rejected')
})

test.each([
  ['only observes by default', [IDLE, FIX], { observeOnly: undefined }, 'compose/rejected'],
  ['gets no valid proposal', () => 'Hmm.', {}, 'propose/failed'],
])('a cycle that %s leaves the run as it was', async (_, proposal, improve, event) => {
  const { records, result } = await cycleWith(proposal, { improve })
  expect(records.at(-1).event).toBe(event)
  expect(result).toMatchObject({ status: 'completed', output: 'Finished.', usage: { modelCalls: 5 } })
})

test('a cycle holds up neither its run nor, beyond its grace, the shutdown', async () => {
  const open = { run: () => JSON.parse('') }
  const hung = () => new Promise(() => {})
  const { result, runtime, records } = await cycleWith(hung, { open, improve: { shutdownMs: 0 } })
  expect(result.status).toBe('completed')
  await runtime.close()
  expect(records).toEqual([])
})

test('what a cycle recorded is deleted with its run, and the ledger goes on', async () => {
  const { runtime, app, result } = await cycleWith([IDLE, FIX])
  const other = await cycleWith([IDLE, SABOTAGE], { runtime })
  await runtime.delete(result.id)
  const later = await cycleWith([IDLE, SABOTAGE], { runtime })
  const { cycles, queued } = await runtime.harness.activity(app)
  expect(cycles).toEqual([...other.records, ...later.records])
  expect(queued).toEqual([IDLE, SABOTAGE].map(persona))
})

/** A run whose fourth try waits for approval, and whose cycle waits for its proposal. */
async function waitingWith(proposal) {
  let tries = 0
  const approval = ({ path }) => path === 'notes' && ++tries === 4
  const open = { approval, run: ({ path }) => (path === '/notes' ? 'hello' : JSON.parse('')) }
  const world = await cycleWith(proposal, { open, improve: { shutdownMs: 3_600_000 } })
  expect(world.result.status).toBe('waiting')
  return world
}

test('an edit that is admitted while its run waits is in effect when the run goes on', async () => {
  const proposal = deferred()
  const { runtime, result, records } = await waitingWith(() => proposal.promise)
  proposal.resolve(JSON.stringify({ edits: [IDLE, FIX].map(persona) }))
  await until(() => records.length === 2)
  await runtime.deny(result.id, result.pending[0].id)
  expect((await runtime.resume(result.id)).output).toBe('It says: hello')
})

test.each(['cancel', 'delete'])('to %s a run that waits ends its cycle', async (verb) => {
  const { runtime, result, records } = await waitingWith(() => new Promise(() => {}))
  const { background } = ApplicationRuntime.hostOf(runtime)
  await runtime[verb](result.id)
  // It would otherwise wait out the whole grace.
  await background.close()
  expect(records).toEqual([])
})

test('a fork does not get the edits that were admitted for its parent', async () => {
  const { runtime, model, result } = await cycleWith([IDLE, FIX])
  const [{ seq }] = await eventsOf(runtime, result.id, 'harness.patched')
  const { id } = await runtime.fork(result.id, { at: seq })
  await runtime.resume(id, { limits: { steps: 5 } })
  expect(model.requests.at(-1).system).toBe('Read the notes.')
})

test('a probe is not charged for the time that its run has waited', async () => {
  const time = clock()
  const runtime = await openRuntime({ now: time.now })
  async function start(app, onEvent) {
    const { id } = await runtime.run(app, 'What do they say?', { detach: true })
    time.skip(DAY)
    return runtime.resume(id, { onEvent })
  }
  const { result } = await cycleWith([IDLE, FIX], { runtime, start, improve: { replayScope: 'full-task' } })
  expect(result.output).toBe('It says: hello')
})

test('a probe does not wait for an approval that another trace of its run waits for', async () => {
  const runtime = await openRuntime()
  const pay = vi.fn()
  function start(app, onEvent) {
    const asked = deferred()
    const tasks = ['main', 'payer'].map((role) => ({ role, objective: 'Work.' }))
    const reviews = ['t1', 't2'].map((task) => ({ name: 'review_task', input: { task, decision: 'accept' } }))
    const lead = scriptedModel((request) =>
      isProposal(request)
        ? JSON.stringify({ edits: [IDLE, FIX].map(persona) })
        : [call('delegate_task', { tasks }), { calls: reviews }, 'Done.'][request.step],
    )
    const reader = scriptedModel((request) => asked.promise.then(() => agent(request)))
    const payer = scriptedModel(({ step }) => (step ? 'Paid.' : call('pay')))
    const roles = {
      lead: { instructions: 'Lead.', delegates: ['main', 'payer'], model: lead },
      main: { ...app.roles.main, model: reader },
      payer: { instructions: 'Pay.', tools: ['pay'], model: payer },
    }
    const tools = { ...app.tools, pay: { approval: true, run: pay, simulate: () => 'paid' } }
    return runtime.run({ ...app, roles, tools }, 'Go', {
      onEvent: (event) => (event.type === 'pending.opened' ? asked.resolve() : onEvent(event)),
    })
  }
  const { records, result } = await cycleWith([], { runtime, start })
  expect(records[0].payload.trials).toMatchObject([{ valid: true }, { valid: true }])
  expect(result.pending).toMatchObject([{ kind: 'approval' }])
  expect(pay).not.toHaveBeenCalled()
})

test('a probe that was left behind is deleted with its run', async () => {
  const store = await newStore()
  const first = await openRuntime({ store })
  // As if the process had died in each arm.
  vi.spyOn(ApplicationRuntime.hostOf(first).store, 'delete').mockResolvedValue(false)
  const { result } = await cycleWith([IDLE, FIX], { runtime: first })
  await first.close()

  const runtime = await openRuntime({ store })
  expect(await runtime.list({ rollout: true })).toHaveLength(6)
  await runtime.delete(result.id)
  expect(await runtime.list({ rollout: true })).toEqual([])
})

test('a probe of the whole task gets the folder as its run found it', async () => {
  const [runtime, path] = [await openRuntime(), folderOf({ 'first.txt': '' })]
  const model = scriptedModel((request) => {
    if (isProposal(request)) return JSON.stringify({ edits: [IDLE, FIX].map(persona) })
    if (request.step) return agent({ ...request, prompt: request.prompt.slice(4) })
    writeFileSync(join(path, 'later.txt'), '')
    return call('search_files')
  })
  const roles = { main: { instructions: 'Read the notes.', tools: ['open', 'search_files'] } }
  const start = (app, onEvent) =>
    runtime.run({ ...app, model, roles, workspace: { path } }, 'Go', { onEvent })
  const { result } = await cycleWith([], { runtime, start, improve: { replayScope: 'full-task' } })
  expect(result.output).toBe('It says: hello')
  expect(JSON.stringify(model.requests)).not.toContain('later.txt')
})
