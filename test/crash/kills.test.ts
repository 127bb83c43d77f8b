import { expect, test } from 'vitest'
import { FAULT_POINTS } from '../../src/runner/session.ts'
import { scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { lane, sum } from './driver.ts'

const inTwoLanes = async (work) =>
  sum(await Promise.all([1, 2].map(async (number) => work(lane(await newStore(), scratch()), number))))

test('a kill at each fault point of a run loses no step and repeats no write', {
  timeout: 1_800_000,
}, async () => {
  const totals = await inTwoLanes((lane, number) => lane.killAtPoints(number, 2))

  expect(totals.faults).toEqual([])
  expect(new Set(totals.diedAt)).toEqual(new Set(FAULT_POINTS))
  expect(totals.diedAt.filter((point) => point === 'effect:after')).toHaveLength(4)
  expect(totals.lookedUp).toBeGreaterThan(0)
  expect(totals.settled).toBeGreaterThan(0)
})

test('nor do kills at 200 random instants, recoveries included', { timeout: 1_800_000 }, async () => {
  const totals = await inTwoLanes((lane, seed) => lane.killAtRandom(100, seed))

  expect(totals.faults).toEqual([])
  expect(totals.recoveries).toBeGreaterThan(100)
  expect(totals.lookedUp).toBeGreaterThan(0)
  expect(totals.settled).toBeGreaterThan(0)
})
