import { expect, test } from 'vitest'
import { FAULT_POINTS } from '../../src/runner/session.ts'
import { DAY } from '../runs/support.ts'
import { mortalRuntime } from '../support/mortal.ts'
import { openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { audit, total } from './audit.ts'
import { killAtRandom } from './driver.ts'
import { appOf, complete, SCENARIOS } from './scenarios.mjs'
import { worldIn } from './world.mjs'

const LONG = { timeout: 600_000 }

test('a death at each fault point of a run loses no step and repeats no write', LONG, async () => {
  const [store, folder] = [await newStore(), scratch()]
  const heir = await openRuntime({ store, now: () => Date.now() + DAY })
  const finish = async (runtime, id, world) => complete(runtime, await appOf('effects', world), id, world)

  const diedAt = []
  for (let died = true; died; ) {
    const id = `job-${diedAt.length}`
    let pointsLeft = diedAt.length
    const { live, die, isAlive } = await mortalRuntime(store, {
      onFaultPoint(point) {
        if (pointsLeft-- !== 0) return
        diedAt.push(point)
        die()
      },
    })
    died = await live((runtime) => finish(runtime, id, worldIn(folder, isAlive)))
    await finish(heir, id, worldIn(folder))
  }

  const runs = await audit(store, folder)
  expect(runs.flatMap(({ faults }) => faults)).toEqual([])
  expect(new Set(diedAt)).toEqual(new Set(FAULT_POINTS))
  expect(diedAt.filter((point) => point === 'effect:after')).toHaveLength(4)
  expect(total(runs, 'lookedUp')).toBeGreaterThan(0)
  expect(total(runs, 'settled')).toBeGreaterThan(0)
})

test('nor do kills at random instants of a process that runs every kind of app', LONG, async () => {
  const [store, folder] = [await newStore(), scratch()]
  await killAtRandom(store, folder, { kills: 20, seed: 1 })

  const runs = await audit(store, folder)
  expect(runs.flatMap(({ faults }) => faults)).toEqual([])
  expect(total(runs, 'deaths')).toBeGreaterThan(60)
  const interrupted = runs.filter(({ deaths }) => deaths > 0)
  expect(new Set(interrupted.map(({ app }) => app))).toEqual(new Set(Object.keys(SCENARIOS)))
  expect(runs.flatMap(({ types }) => [...types])).toEqual(
    expect.arrayContaining(['context.compacted', 'repair.requested', 'judge.replied', 'effect.found']),
  )
})
