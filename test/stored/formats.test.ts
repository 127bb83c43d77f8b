import { cpSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { FORMAT_VERSION } from '../../src/store/schema.ts'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { desk, echo, MANUAL } from './apps.mjs'

const FIXTURES = join(import.meta.dirname, 'fixtures')
const formats = readdirSync(FIXTURES).filter((name) => name.startsWith('format-'))

test('every format so far has its fixtures. `npm run fixtures` adds those of a new one', () => {
  expect(new Set(formats)).toEqual(
    new Set(Array.from({ length: FORMAT_VERSION }, (_, at) => `format-${at + 1}`)),
  )
})

describe.each(formats)('%s', (format) => {
  const folder = join(FIXTURES, format)

  async function open({ stored = true, found = undefined } = {}) {
    const store = join(scratch(), 'pawl.db')
    if (stored) cpSync(join(folder, 'pawl.db'), store)
    const world = { refund: vi.fn(() => 'Refund 2'), lookup: () => found, publish: vi.fn() }
    const app = desk(world)
    // Long after every deadline, whatever this machine's clock says.
    const now = () => Date.now() + Date.UTC(2070)
    const runtime = await openRuntime({ store, now, applications: [app, echo] })
    const approve = async (id) => runtime.approve(id, (await runtime.show(id)).pending[0].id)

    /** The rest of a run reads the child's large result, so that is checked too. */
    async function expectToFinish(id, refunds) {
      expect(await runtime.resume(id)).toMatchObject({ status: 'completed', output: 'Refunded.' })
      expect(app.model.requests.map(({ system }) => system)).toEqual(Array(3).fill('Refund the order.'))
      expect((await eventsOf(runtime, id, 'tool.finished')).at(-1).outcome.value).toContain(
        MANUAL.slice(0, 6000),
      )
      expect(world.refund).toHaveBeenCalledTimes(refunds)
      expect(world.publish).toHaveBeenCalledOnce()
    }
    return { runtime, world, approve, expectToFinish }
  }

  test('the store lists its runs', async () => {
    expect(await (await open()).runtime.list()).toMatchObject([
      { id: 'waiting', status: 'waiting' },
      { id: 'completed', status: 'completed' },
      { id: 'killed', status: 'stopped' },
    ])
  })

  test('a completed run shows its tree and its drafts, does nothing again, and takes another turn', async () => {
    const { runtime, world } = await open()
    expect(await runtime.show('completed')).toMatchObject({
      output: 'Refunded.',
      traces: [{ id: 'root' }, { id: 't1', review: { decision: 'accept' } }],
      artifacts: [{ length: MANUAL.length }],
      candidates: [{ ref: { handle: 't1-c1' } }, { state: 'discarded' }, { state: 'adopted' }],
    })
    expect((await runtime.resume('completed')).output).toBe('Refunded.')
    expect(world.publish).not.toHaveBeenCalled()
    expect((await runtime.send('completed', 'Thanks.')).output).toBe('You are welcome.')
  })

  test('a run that waits for approval goes on', async () => {
    const { approve, expectToFinish } = await open()
    await approve('waiting')
    await expectToFinish('waiting', 1)
  })

  test.each([
    ['landed', 'Refund 1', 0],
    ['never landed', undefined, 1],
  ])('a run that was killed in a write that %s goes on', async (_, found, refunds) => {
    await (await open({ found })).expectToFinish('killed', refunds)
  })

  test('the revision in force reaches a new run, until it is rolled back', async () => {
    const { runtime } = await open()
    expect((await runtime.run(echo, 'Well?')).output).toBe('YES')
    await runtime.harness.rollback(echo)
    expect((await runtime.run(echo, 'Well?')).output).toBe('no')
  })

  test('the exported run is imported, and goes on', async () => {
    const { runtime, approve, expectToFinish } = await open({ stored: false })
    await runtime.import(join(folder, 'export'))
    await approve('waiting')
    const [doubt] = (await runtime.resume('waiting')).pending
    await runtime.settle('waiting', doubt.id, { done: true, result: 'Refund 1' })
    await expectToFinish('waiting', 0)
  })

  test('the exported harness is imported, and applied', async () => {
    const { runtime } = await open({ stored: false })
    const bundle = JSON.parse(readFileSync(join(folder, 'harness.json'), 'utf8'))
    await runtime.harness.apply(echo, (await runtime.harness.import(echo, bundle)).revision)
    expect((await runtime.run(echo, 'Well?')).output).toBe('YES')
  })
})
