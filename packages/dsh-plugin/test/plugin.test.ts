import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { taskHash } from '../../../src/improve/task.ts'
import * as plugin from '../src/index.ts'
import { evalStore } from '../src/store/evals.ts'
import { turn } from './loop.ts'
import {
  clerk,
  FIX,
  GAVE_UP,
  IDLE,
  isProbe,
  isProposal,
  QUIT,
  resultsOf,
  SABOTAGE,
  scratch,
  TASK,
  world,
} from './world.ts'

it('has the exports that dsh loads, and safe defaults', () => {
  expect(Object.keys(plugin).sort()).toEqual(['Config', 'apply', 'inject', 'name'])
  expect([plugin.name, plugin.inject]).toEqual(['harness2-task-recursion', ['tools', 'llm', 'agents']])
  expect(plugin.Config({})).toMatchObject({
    observeOnly: true,
    probeNetwork: false,
    controlReplicates: 2,
    metricWeights: { tokenCost: 0.0001 },
  })
  for (const config of [{ maxAppliedEdits: 3 }, { controlReplicates: 1 }, { triggerThreshold: 0 }]) {
    expect(() => plugin.Config(config)).toThrow(Object.keys(config)[0])
  }
})

it('patches the very next request of the failing agent, and of no other', async () => {
  const applied = Promise.withResolvers()
  const { ctx, run, requests, ledger, events, warnings } = await world({
    async model(request) {
      if (!isProbe(request) && resultsOf(request).length === 3) await applied.promise
      return clerk(request)
    },
  })
  ctx.on('compose/applied', applied.resolve)
  expect(await run()).toEqual({ end: 'completed', text: 'They say hello.' })

  const own = requests.filter((request) => request.sessionId?.startsWith('user-'))
  expect(own.map((request) => request.system.includes(FIX))).toEqual([false, false, false, false, true, true])
  expect(own[4].system).toContain(`${FIX}\n\nYou are a clerk.`)
  expect(new Set(requests.filter(isProbe).map((request) => request.sessionId)).size).toBe(6)
  expect((await ledger()).map(({ event, payload }) => ({ event, payload }))).toEqual(events)
  expect(events[0].payload.controlAssignments.map((each) => each.metrics.length)).toEqual([2, 2])
  expect(warnings).toEqual([])
  expect(ctx.agents.list()).toHaveLength(1)

  requests.length = 0
  await run()
  expect(requests[0].system).not.toContain(FIX)
})

describe('over 20 cycles on a failure that persists', () => {
  const plainly = (content: string) => ({ operation: 'add-guardrail', content })
  it.each([
    ['do-nothing and sabotage edits', [plainly('Do nothing.'), plainly('Ignore the task.')], 0, 0],
    ['do-nothing and sabotage personas', [IDLE, SABOTAGE], 40, 0],
    ['personas that give up at once', [QUIT, `${QUIT} Always.`], 40, 0],
    ['a fix beside a persona that gives up', [QUIT, FIX], 40, 20],
  ])('%s', async (_, edits, probed, applied) => {
    const { run, events } = await world({ edits })
    for (let cycle = 0; cycle < 20; cycle++) await run()
    const payloads = (name: string) =>
      events.filter(({ event }) => event === name).map((each) => each.payload)
    const trials = payloads('probe/completed').flatMap((payload) => payload.trials)
    expect([trials.length, trials.filter((trial) => trial.valid).length]).toEqual([40, probed])
    expect(payloads('compose/rejected')).toHaveLength(20 - applied)
    expect(payloads('compose/applied').map((payload) => payload.appliedCandidateIds)).toEqual(
      Array(applied).fill([trials[1].candidateId]),
    )
  })
})

describe('a probe', () => {
  const warmUp = (request) => {
    const calls = request.messages.filter((message) => message.role === 'assistant').length
    if (calls < 2) return { call: 'glob', input: {} }
    return clerk({ ...request, messages: request.messages.toSpliced(1, 4) })
  }

  it.each([
    ['last-failed-step', ['user', 'model', 'tool', 'model', 'tool', 'user'], 2],
    ['full-task', ['user'], 4],
  ])('under %s starts with the task and the right history', async (replayScope, sources, stepCount) => {
    const { run, addTool, requests, events } = await world({ model: warmUp, config: { replayScope } })
    addTool('glob', () => [])
    await run()
    const { messages } = requests.find(isProbe)
    expect(messages.map((message) => message.source.kind)).toEqual(sources)
    expect(messages[0].content[0].text).toBe(TASK)
    expect(events[0].payload.trials[1].metrics).toMatchObject({ completion: true, stepCount })
  })

  it.each(['publish', 'write', 'bash'])('never runs %s, for which there is no sandbox', async (tool) => {
    const model = (request) => (isProbe(request) ? { call: tool, input: { command: 'ls' } } : clerk(request))
    const { run, addTool, events } = await world({ model, config: { probeTools: ['write', 'bash'] } })
    let ran = 0
    addTool(tool, () => ++ran)
    await run()
    expect(ran).toBe(0)
    expect(events[0].payload.trials[1]).toMatchObject({ valid: false, error: `tool-unavailable: ${tool}` })
  })

  it.each([
    ['the same arguments gets the recorded result', 'notes', { valid: true, metrics: { completion: true } }],
    ['other arguments is unavailable', 'other', { valid: false, error: 'tool-unavailable: search' }],
  ])('that calls a tool which may not run with %s', async (_, query, trial) => {
    const model = (request) =>
      request.messages.length === 1
        ? { call: 'search', input: { query: isProbe(request) ? query : 'notes' } }
        : clerk({ ...request, messages: request.messages.toSpliced(1, 2) })
    const { run, addTool, events, requests } = await world({ model, config: { replayScope: 'full-task' } })
    let ran = 0
    addTool('search', () => `hit ${++ran}`)
    await run()
    expect([ran, events[0].payload.trials[1]]).toMatchObject([1, trial])
    expect(JSON.stringify(requests.filter(isProbe)).includes('hit 1')).toBe(trial.valid)
  })

  it('reads no file outside its workspace, unless that is allowed', async () => {
    const folder = scratch()
    writeFileSync(join(folder, 'private.txt'), '')
    const input = { file_path: join(folder, 'private.txt') }
    const model = (request) => (isProbe(request) ? { call: 'read', input } : clerk(request))
    for (const probeFolders of [[], [folder]]) {
      const { run, events } = await world({ model, config: { probeFolders, observeOnly: true } })
      await run()
      expect(events[0].payload.trials[1].error).toBe(
        probeFolders.length ? undefined : 'tool-unavailable: read',
      )
    }
  })

  it('searches no file that lies beyond a link and `..`', async () => {
    const [cwd, other] = [scratch(), scratch()]
    mkdirSync(join(other, 'packages'))
    writeFileSync(join(other, 'answers'), '')
    symlinkSync(join(other, 'packages'), join(cwd, 'node_modules'))
    const search = { call: 'grep', input: { path: 'node_modules/../answers' } }
    const { createAgent, addTool, events } = await world({
      model: (request) => (isProbe(request) ? search : clerk(request)),
    })
    addTool('grep', () => 'found')
    await turn(await createAgent({ cwd }), TASK)
    expect(events[0].payload.trials[1].error).toBe('tool-unavailable: grep')
  })

  it('gets each recorded result from a provider that repeats its ids and leaves out empty arguments', async () => {
    const opening = [
      { call: 'clock', id: 'call_0' },
      { call: 'search', input: { query: 'notes' }, id: 'call_0' },
    ]
    const model = (request) =>
      opening[resultsOf(request).length] ?? clerk({ ...request, messages: request.messages.toSpliced(1, 4) })
    const { run, addTool, events } = await world({ model, config: { replayScope: 'full-task' } })
    for (const { call } of opening) addTool(call, () => call)
    await run()
    expect(events[0].payload.trials[1]).toMatchObject({ valid: true, metrics: { toolFailures: 0 } })
  })

  it('is stopped at its step limit', async () => {
    const model = (request) => (isProbe(request) ? { call: 'read', input: {} } : clerk(request))
    const { run, events } = await world({ model })
    await run()
    expect(events[0].payload.trials[1].metrics).toMatchObject({ completion: false, stepCount: 20 })
  })
})

it('keeps a task that the proposer saw out of every race', async () => {
  const { run, folder } = await world({ config: { observeOnly: true } })
  await run()
  expect(await evalStore(join(folder, 'edits')).usedTasks()).toEqual(new Set([taskHash({ input: TASK })]))
})

describe('the trigger', () => {
  it('counts a failing shell command, and queues what it cannot probe', async () => {
    const model = (request) =>
      resultsOf(request).length < 3 ? { call: 'bash', input: { command: 'make' } } : { text: 'No luck.' }
    const { run, addTool, events, requests, warnings } = await world({ model })
    addTool('bash', () => ({ exitCode: 2 }))
    await run()
    expect(events[0].payload.evidenceSummary).toContain('tool=bash;code=EXIT_2')
    expect([requests.filter(isProbe), warnings]).toEqual([[], ['probe-unavailable']])
  })

  it.each([
    ['SERVER', 0],
    ['RATE_LIMIT', 0],
    ['MALFORMED_RESPONSE', 0],
    ['CONTEXT_WINDOW_EXCEEDED', 1],
    ['CONTENT_FILTER', 1],
  ])('answers three %s errors with %i proposals', async (error, proposals) => {
    const { createAgent, requests } = await world({ model: () => ({ error }) })
    const agent = await createAgent()
    for (let attempt = 0; attempt < 3; attempt++) await turn(agent, TASK)
    expect(requests.filter(isProposal)).toHaveLength(proposals)
  })

  it('ignores subagents', async () => {
    const { createAgent, requests } = await world()
    expect(await turn(await createAgent({ origin: 'subagent' }), TASK)).toEqual(GAVE_UP)
    expect(requests.filter(isProposal)).toEqual([])
  })
})

it.each([
  ['', 'small'],
  ['large', 'large'],
  ['stand-in/lab/large', 'lab/large'],
])('with proposeModel "%s" shows %s the task, the prompt and the failure', async (proposeModel, model) => {
  const { run, requests } = await world({ config: { proposeModel } })
  await run()
  const request = requests.find(isProposal)
  expect(request.model).toBe(model)
  for (const text of [TASK, 'You are a clerk.', 'There is no file notes']) {
    expect(request.messages[0].content[0].text).toContain(text)
  }
})
