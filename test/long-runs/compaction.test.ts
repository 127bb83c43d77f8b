import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import fc from 'fast-check'
import { check } from 'pawl-agent'
import { scriptedModel, startModelServer } from 'pawl-agent/testing'
import { describe, expect, it, onTestFinished } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { resultsOf } from '../workspace/support.ts'

const tokensIn = ({ prompt, tools }) => Math.ceil(JSON.stringify([prompt, tools]).length / 4)
const textIn = ({ prompt }) => JSON.stringify(prompt)
const isSummary = ({ system }) => system.includes('summary')
const TOO_LONG = { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too long.' } } }

/** Takes these turns whatever becomes of its history, and then answers. */
function worker(turns, summary = () => 'So far, so good.') {
  let taken = 0
  return (request) =>
    isSummary(request)
      ? summary(request)
      : request.system === 'Work.'
        ? (turns[taken++] ?? 'Done.')
        : '{"verdict":"pass"}'
}
const page = (size) => call('page', { size })
const pages = (count, size = 1000) => Array.from({ length: count }, () => page(size))
const appOf = ({ role = {}, ...rest }) => ({
  id: 'long',
  version: '1',
  roles: { main: { instructions: 'Work.', tools: ['page'], ...role } },
  tools: { page: { effect: 'read', run: ({ size }) => 'word '.repeat(size / 5) } },
  ...rest,
})

describe('with a stated window', () => {
  const context = { window: 4000 }

  it('lists the writes that are done, whatever the summary says', async () => {
    const model = scriptedModel(worker([call('refund', { order: 'A-7' }), ...pages(30)]))
    const app = appOf({ model, context, role: { tools: ['page', 'refund'] } })
    await (await openRuntime()).run({ ...app, tools: { ...app.tools, refund: { run: () => 'Paid.' } } }, 'Go')
    const last = textIn(model.requests.at(-1))
    expect([last.includes('Paid.'), /- refund .{0,20}A-7/.test(last), last.includes('- page')]).toEqual([
      false,
      true,
      false,
    ])
  })

  it('keeps the contract, the context, the progress and the summary in view', async () => {
    const progress = call('update_task_progress', {
      expected_revision: 0,
      phase: 'reading',
      findings: ['the key finding'],
    })
    const model = scriptedModel(worker([progress, ...pages(30)]))
    const services = { context: { provide: () => 'the given context' } }
    const runtime = await openRuntime()
    const app = appOf({
      model,
      context,
      services,
      role: { progress: true },
      checks: [check.judge('good', 'It is good.')],
    })
    const { id, status, usage } = await runtime.run(app, {
      objective: 'the objective',
      constraints: ['the constraint'],
    })
    const summaries = model.requests.filter(isSummary)
    expect([status, usage.modelCalls]).toEqual(['completed', model.requests.length])
    expect(await eventsOf(runtime, id, 'context.compacted')).toHaveLength(summaries.length)
    expect(textIn(summaries[1])).toContain('So far, so good.')
    expect(textIn(model.requests.at(-2))).toMatch(
      /the objective.*the constraint.*the given context.*So far, so good.*the key finding/,
    )
    expect(Math.max(...model.requests.map(tokensIn))).toBeLessThan(context.window)
  })

  // The scripted model refuses any history with a call or a result on its own.
  // https://github.com/langchain-ai/deepagents/issues/270
  it('fits every request, and parts no call from its result', async () => {
    const runtime = await openRuntime()
    const replies = fc.array(
      fc.array(fc.constantFrom(5, 500, 2500, 50_000), { minLength: 1, maxLength: 12 }),
      { maxLength: 15, size: 'max' },
    )
    const summaries = fc.constantFrom('Fine.', '', 'long '.repeat(9000))
    await fc.assert(
      fc.asyncProperty(replies, summaries, async (sizes, summary) => {
        const model = scriptedModel(
          worker(
            sizes.map((reply) => ({ calls: reply.flatMap((size) => page(size).calls) })),
            () => summary,
          ),
        )
        expect((await runtime.run(appOf({ model, context }), 'Read.')).status).toBe('completed')
        expect(Math.max(...model.requests.map(tokensIn))).toBeLessThan(context.window)
      }),
      { seed: 11, numRuns: 40 },
    )
  })

  it("believes the provider's count over its own", async () => {
    const model = scriptedModel(worker([...pages(6, 400), { ...page(5), usage: { input: 3900 } }]))
    await (await openRuntime()).run(appOf({ model, context }), 'Read.')
    expect(model.requests.map(isSummary).slice(-3)).toEqual([false, true, false])
  })

  it('sends the same request after a restart, and pays for no summary twice', async () => {
    const requests = async (limits) => {
      const [store, model] = [await newStore(), scriptedModel(worker(pages(20)))]
      const app = appOf({ model, context })
      await (await openRuntime({ store })).run(app, 'Read.', { id: 'run', limits })
      await (await openRuntime({ store })).resume('run', { app, limits: { steps: 99 } })
      return model.requests.map(textIn)
    }
    expect(await requests({ steps: 15 })).toEqual(await requests({}))
  })

  it('does not summarise at every step when the task itself fills the window', async () => {
    const model = scriptedModel(worker(pages(10, 50)))
    await (await openRuntime()).run(appOf({ model, context }), 'task '.repeat(2000))
    expect(model.requests.filter(isSummary)).toEqual([])
  })

  it('runs 5,000 steps in an 8,000-token window, in flat memory', async () => {
    const program = new URL('five-thousand-steps.mjs', import.meta.url).pathname
    const { stdout } = await promisify(execFile)(process.execPath, ['--expose-gc', program, await newStore()])
    const { status, steps, largestRequest, heapMegabytes } = JSON.parse(stdout)
    expect([status, steps]).toEqual(['completed', 5000])
    expect(largestRequest).toBeLessThan(8000)
    // The results alone come to 8 MB over that stretch.
    expect(heapMegabytes[5000] - heapMegabytes[1000]).toBeLessThan(2)
  }, 180_000)
})

describe('when a provider says that the window is full', () => {
  async function against(window, turns, task = 'Read.') {
    const work = worker(turns)
    const server = await startModelServer((request) =>
      tokensIn(request) > window(request) ? TOO_LONG : work(request),
    )
    onTestFinished(() => server.close())
    const result = await (await openRuntime()).run(appOf({}), task, { model: 'small', baseUrl: server.url })
    return {
      ...result,
      refused: server.requests.filter((request) => tokensIn(request) > window(request)).length,
    }
  }

  it('compacts, and from then on does so in time', async () => {
    expect(await against(() => 4000, pages(60))).toMatchObject({ status: 'completed', refused: 1 })
  })

  // https://github.com/langchain-ai/deepagents/issues/5913
  it('gets there though the summariser overflows too', async () => {
    const { status, refused } = await against(() => 1500, [page(30_000), ...pages(5)])
    expect([status, refused > 1]).toEqual(['completed', true])
  })

  it('gives up after a few tries, and at once if there is nothing to drop', async () => {
    const failed = { status: 'failed', error: { code: 'context_overflow' } }
    const hopeless = await against((request) => (isSummary(request) ? 0 : 4000), pages(60))
    expect(hopeless).toMatchObject(failed)
    expect(hopeless.refused).toBeLessThan(8)
    expect(await against(() => 100, [], 'task '.repeat(999))).toMatchObject({ ...failed, refused: 1 })
  })
})

it('takes a result of 40 MB, and refuses one past the limit by name', async () => {
  const MB = 2 ** 20
  const model = scriptedModel([
    page(40 * MB),
    call('read_artifact', { artifact: 'a1', offset: 40 * MB - 5 }),
    page(55 * MB),
    'Done.',
  ])
  const runtime = await openRuntime()
  const { id } = await runtime.run(appOf({ model, context: { window: 8000 } }), 'Read.')
  expect(await resultsOf(runtime, id)).toEqual(
    [
      /^Artifact a1, 41943040 characters/,
      /This is the end.\nword $/,
      /tool result is over the limit of 50 MB/,
    ].map((text) => expect.stringMatching(text)),
  )
  expect(Math.max(...model.requests.map(tokensIn))).toBeLessThan(8000)
})
