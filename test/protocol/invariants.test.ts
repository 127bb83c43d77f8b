import fc from 'fast-check'
import { hashOf } from 'pawl-agent'
import { expect, test } from 'vitest'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { FAULTY, randomApp, tapes } from './random-app.ts'
import { expectRefusal } from './support.ts'

const workOf = ({ traces, candidates, artifacts, pending }) => ({ traces, candidates, artifacts, pending })

/** What a person may do to the run. Each takes the story so far, and a number. */
const ACTS = {
  /** Answers what is pending, and lets the run go on for about `n` entries. */
  async advance({ runtime, id, world, view }, n) {
    for (const { kind, id: pending, operationId } of view.pending) {
      if (kind === 'question') await runtime.answer(id, pending, 'Yes.')
      else await runtime.settle(id, pending, { done: world.effects.includes(operationId) })
    }
    const stopping = new AbortController()
    let heard = 0
    await runtime.resume(id, {
      signal: stopping.signal,
      onEvent: ({ seq }) => seq && ++heard > n && stopping.abort(),
    })
  },

  async restart(story) {
    await story.runtime.close()
    story.runtime = await openRuntime({ store: story.store, applications: [story.app] })
    expect(await story.runtime.show(story.id)).toEqual(story.view)
  },

  /** Goes back to where an earlier act left the run, which must then be as it was seen to be. */
  async rewind(story, n) {
    const { runtime, id, view, seen } = story
    const [to, work] = [...seen].at(-1 - (n % seen.size))
    if (await refusedAtBarrier(story, to, () => runtime.rewind(id, { to }))) return
    const rewound = await runtime.show(id)
    expect(workOf(rewound)).toEqual(work)
    expect(rewound.usage).toEqual(view.usage)
  },

  /** Forks at any entry at all. The fork must equal its parent rewound to there, and goes on without it. */
  async fork(story, n) {
    const { runtime, id, events, seen } = story
    const at = events.length - (n % events.length)
    if (await refusedAtBarrier(story, at, () => runtime.fork(id, { at, id: `${id}f` }))) return
    await runtime.rewind(id, { to: at })
    expect(workOf(await runtime.show(`${id}f`))).toEqual(workOf(await runtime.show(id)))
    await runtime.delete(id)
    Object.assign(story, { id: `${id}f`, events: [], seen: new Map([...seen].filter(([seq]) => seq <= at)) })
  },

  async move(story) {
    const [folder, id] = [scratch(), `${story.id}m`]
    await story.runtime.export(story.id, folder)
    await story.runtime.close()
    story.store = await newStore()
    story.runtime = await openRuntime({ store: story.store, applications: [story.app] })
    await story.runtime.import(folder, { id })
    expect(await story.runtime.reconcile(id)).toEqual({ ...story.view, id })
    Object.assign(story, { id, events: [] })
  },
}

/** The outside world, and not the journal, says which operations really happened. */
async function refusedAtBarrier({ runtime, id, events, world, met }, seq, act) {
  const crosses = events.slice(seq).some(({ operation }) => world.effects.includes(operation))
  met.add(crosses ? 'barrier' : 'no barrier')
  await (crosses ? expectRefusal(runtime, id, 'rewind_barrier', act) : act())
  return crosses
}

function checkTraces({ traces, candidates }) {
  for (const { id, contract, progress, report, review, status } of traces) {
    expect(progress.map(({ revision }) => revision)).toEqual(progress.map((_, index) => index + 1))
    if (review?.decision === 'accept') expect(status).toBe('done')
    if (!report) continue
    const own = candidates.filter(({ ref }) => ref.owner === id)
    const selected = own.find(({ ref }) => ref.handle === report.selected)
    expect(report).toMatchObject({ contractHash: hashOf(contract), progressRevision: progress.length })
    expect(own.map(({ ref }) => ref)).toEqual(expect.arrayContaining(report.candidates))
    expect(traces.filter((child) => child.parent === id && !child.review)).toEqual([])
    if (status === 'done') expect(selected.validations.at(-1).passed).toBe(true)
  }
}

function checkCandidates({ traces: [root], candidates, status, output }) {
  for (const [index, { ref, state, validations }] of candidates.entries()) {
    if (ref.parent) expect(candidates.slice(0, index).map((earlier) => earlier.ref.id)).toContain(ref.parent)
    for (const { passed } of validations) expect(passed).toBe(!FAULTY.includes(ref.artifact.hash))
    if (state === 'adopted') expect(ref.handle).toBe(root.report.selected)
  }
  const adopted = candidates.filter(({ state }) => state === 'adopted').map(({ ref }) => ref.artifact.hash)
  if (status === 'completed') expect(adopted).toEqual([hashOf(output)])
  else expect(output).toBeNull()
}

async function observe(story) {
  const { runtime, id, world, met } = story
  const [view, events] = [await runtime.show(id), await eventsOf(runtime, id)]
  expect(events.slice(0, story.events.length)).toEqual(story.events)
  expect(world.projected.get(events[0].run_key)).toEqual(events)
  expect(new Set(world.effects).size).toBe(world.effects.length)
  expect(world.adopted.length).toBeLessThanOrEqual(1)
  expect(world.adopted.join()).not.toContain('TODO')
  expect(view.error?.code ?? 'validation_failed').toBe('validation_failed')
  checkTraces(view)
  checkCandidates(view)

  for (const { type, outcome, review } of events)
    met.add(review?.decision ?? outcome?.message?.split(':')[0] ?? type)
  Object.assign(story, { view, events }).seen.set(events.length, workOf(view))
}

test('the invariants hold through random progress, reports, reviews, forks, rewinds, restarts and moves', async () => {
  const met = new Set()
  const names = fc.constantFrom(...Object.keys(ACTS), 'advance', 'advance', 'advance', 'advance')
  const acts = fc.array(fc.noBias(fc.tuple(names, fc.nat(40))), { minLength: 12, maxLength: 24 })

  const property = fc.asyncProperty(tapes, acts, async (tape, acts) => {
    const story = { ...randomApp(tape), store: await newStore(), id: 'r', events: [], seen: new Map(), met }
    story.runtime = await openRuntime({ store: story.store })
    await story.runtime.run(story.app, 'Go.', { id: story.id, signal: AbortSignal.abort() })
    await observe(story)
    for (const [name, n] of acts) {
      await ACTS[name](story, n)
      await observe(story)
    }
    await story.runtime.close()
  })
  await fc.assert(property, { seed: Number(process.env.SEED ?? 3), numRuns: 25, endOnFailure: true })

  const rare = ['accept', 'revise', 'reject', 'revision_conflict', 'children_unreviewed', 'repair.requested']
  expect([...met]).toEqual(expect.arrayContaining([...rare, 'candidate.adopted', 'barrier', 'no barrier']))
}, 300_000)
