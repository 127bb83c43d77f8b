import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { passRateInterval } from '../../src/improve/intervals.ts'
import { preregister } from '../../src/improve/race/preregistration.ts'
import { betFor } from '../../src/improve/race/rule.ts'
import { runRace } from '../../src/improve/race/run.ts'
import { distinctTasks } from '../../src/improve/task.ts'
import { draw, edit, memoryHost, tasks as someTasks } from './host.ts'

const CYCLES = 300
const tasks = distinctTasks(someTasks(300))
const registered = preregister({
  contenders: [0, 1, 2, 3].map((index) => ({ revisionId: `rev-${index}`, edits: [edit(`Rule ${index}.`)] })),
  incumbent: null,
  setting: memoryHost().setting,
  tasksHash: 'sha256:tasks',
  heldOut: [...tasks.keys()],
  reusedTasks: false,
  budget: 1000,
})

/** `score` gets the task's pass rate, this rollout's luck and the arm. `ticks` is how long a score takes. */
function hostFor(seed, score, ticks = () => 0) {
  return memoryHost({
    async agent({ row, arm }) {
      const result = score(draw(seed, row), draw(seed, row, arm), arm)
      for (let left = ticks(result, arm); left > 0; left--) await null
      return { status: 'scored', score: result, tokens: 100 }
    },
  })
}

const race = (host, concurrency = 8) => runRace(host, registered, { tasks, concurrency })
const coin = (rate, luck) => Number(luck < rate)
const oneGood = (rate, luck, arm) => coin(arm === 'rev-2' ? rate + 0.4 * (1 - rate) : rate, luck)

async function reports(run) {
  const all = []
  for (let seed = 0; seed < CYCLES; seed++) all.push(await run(seed))
  return all
}
const share = (all, holds) => all.filter(holds).length / all.length
const accepted = ({ verdict }) => verdict === 'accept'

/** Kills the race at every `period`th new rollout, and starts it again on what the host remembers. */
async function interrupted(host, period) {
  for (let killAt = period; ; killAt += period) {
    const rollout = (job) =>
      host.paid.length >= killAt ? Promise.reject(new Error('killed')) : host.rollout(job)
    try {
      return await race({ ...host, rollout })
    } catch (error) {
      if (error.message !== 'killed') throw error
    }
  }
}

describe('a useless edit is accepted in at most 5% of races', () => {
  const flattering = (score, arm) => ((arm === 'incumbent') === (score === 1) ? 20 : 0)
  const tradeOff = (rate, luck, arm) => coin(arm === 'incumbent' ? rate : 1 - rate, luck)
  const fractional = (rate, luck, arm) =>
    arm === 'incumbent' ? rate : rate + (2 * luck - 1) * Math.min(rate, 1 - rate)
  const longShot = (_rate, luck, arm) => (arm === 'incumbent' ? 0.8 : coin(0.8, luck))

  test.each([
    ['when the rollouts that flatter it finish first', (seed) => race(hostFor(seed, coin, flattering))],
    ['when it wins the hard tasks and loses the easy ones', (seed) => race(hostFor(seed, tradeOff))],
    ['when scores are fractions', (seed) => race(hostFor(seed, fractional))],
    ['when it mostly wins a little and sometimes loses a lot', (seed) => race(hostFor(seed, longShot))],
    ['when the race is interrupted and resumed', (seed) => interrupted(hostFor(seed, coin), 53)],
  ])('%s', async (_name, run) => {
    expect(share(await reports(run), accepted)).toBeLessThanOrEqual(0.05)
  })
})

test('a gain of 0.2 is found in at least 80% of races, with an interval that covers it', async () => {
  const all = await reports((seed) => race(hostFor(seed, oneGood)))
  const covered = ({ standings: [, , { interval }] }) => interval[0] <= 0.2 && interval[1] >= 0.2
  expect(share(all, (report) => report.revisionId === 'rev-2')).toBeGreaterThanOrEqual(0.8)
  expect(share(all, covered)).toBeGreaterThanOrEqual(0.95)
  for (const { standings, revisionId } of all.filter(accepted)) {
    expect(standings.find((each) => each.revisionId === revisionId).interval[0]).toBeGreaterThanOrEqual(0)
  }
})

test('neither concurrency nor the order of arrival changes what the rule reads', async () => {
  const property = fc.asyncProperty(fc.nat(), fc.integer({ min: 2, max: 32 }), async (seed, concurrency) => {
    const serial = await race(hostFor(seed, oneGood), 1)
    const winsFirst = await race(
      hostFor(seed, oneGood, (score) => 9 * (1 - score)),
      concurrency,
    )
    const winsLast = await race(
      hostFor(seed, oneGood, (score) => 9 * score),
      concurrency,
    )
    expect(winsLast).toEqual(winsFirst)
    expect([winsFirst.verdict, winsFirst.rows]).toEqual([serial.verdict, serial.rows])
  })
  await fc.assert(property, { seed: 1, numRuns: 25 })
})

test('a resumed race gives the same report and pays for nothing twice', async () => {
  const property = fc.asyncProperty(fc.nat(), fc.integer({ min: 5, max: 90 }), async (seed, period) => {
    const host = hostFor(seed, oneGood)
    const report = await interrupted(host, period)
    expect(report).toEqual(await race(hostFor(seed, oneGood)))
    expect(host.paid).toHaveLength(report.rollouts)
  })
  await fc.assert(property, { seed: 1, numRuns: 15 })
})

test('a score outside 0 to 1, which would break the bound, is an error', async () => {
  for (const score of [1.5, -1, Number.NaN]) {
    await expect(race(hostFor(0, () => score))).rejects.toMatchObject({ code: 'invalid_score' })
  }
})

test('smaller gains get smaller bets', () => {
  expect([0.4, 0.2, 0.1, 0.05].map(betFor)).toEqual([0.5, 0.5, 0.27, 0.14])
})

test("the pass rate's interval is Wilson's", () => {
  expect(passRateInterval(81, 263)).toEqual([0.2552, 0.3663])
  expect(passRateInterval(0, 20)).toEqual([0, 0.1612])
  expect(passRateInterval(20, 20)).toEqual([0.8388, 1])
  expect(passRateInterval(0, 0)).toEqual([0, 1])
})
