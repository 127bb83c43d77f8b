import { preregister } from '../../src/improve/race/preregistration.ts'
import { runRace } from '../../src/improve/race/run.ts'
import type { RolloutJob } from '../../src/improve/rollout.ts'
import { distinctTasks } from '../../src/improve/task.ts'
import { ALPHA, EDITS, GAIN, HELD_OUT, type Method } from './world.ts'

const THRESHOLD = EDITS / ALPHA

/** The shipped gate, from its pre-registration to its report. Each cycle draws new pass rates. */
export function race({ concurrency = 1, heldOut = HELD_OUT } = {}): Method {
  const tasks = distinctTasks(Array.from({ length: heldOut }, (_, index) => ({ input: `Task ${index}` })))
  const contenders = Array.from({ length: EDITS }, (_, index) => ({
    revisionId: `rev-${index}`,
    edits: [{ component: 'memory' as const, operation: 'add-memory', content: String(index) }],
  }))
  const preregistration = preregister({
    contenders,
    incumbent: null,
    setting: { config: 'none', model: 'simulated', grader: 'simulated', providerClass: 'fake-calibration' },
    tasksHash: 'simulated',
    heldOut: [...tasks.keys()],
    reusedTasks: false,
    alpha: ALPHA,
    gain: GAIN,
    budget: 2 * HELD_OUT,
  })
  return async (world) => {
    const passRates: number[] = []
    const rollout = async ({ row, edits: [edit] }: RolloutJob) => {
      passRates[row] ??= world.random()
      const score = world.rollout(passRates[row], edit && Number(edit.content))
      return { status: 'scored' as const, score, tokens: 100 }
    }
    const storage = { recall: async () => undefined, keep: async <T>(_: string, value: T) => value }
    const host = { ...storage, rollout, markUsed: async () => {}, now: () => 0 }
    const outcome = await runRace(host, preregistration, { tasks, concurrency })
    if ('outage' in outcome) throw new Error('The simulated world has no outages.')
    const { verdict, revisionId } = outcome
    return verdict === 'accept' ? contenders.findIndex((each) => each.revisionId === revisionId) : undefined
  }
}

/** Each edit in turn bets against the incumbent on fresh pairs, until it wins or its wealth falls to `floor`. */
export function bettingTest({ bet, floor }: { bet: number; floor: number }): Method {
  return ({ random, rollout }) => {
    for (let edit = 0; edit < EDITS; edit++) {
      let wealth = 1
      for (let row = 0; row < HELD_OUT && wealth > floor; row++) {
        const passRate = random()
        wealth *= 1 + bet * (rollout(passRate, edit) - rollout(passRate))
        if (wealth >= THRESHOLD) return edit
      }
    }
    return undefined
  }
}

/** Each edit in turn runs a fixed number of pairs, for an exact one-sided McNemar test at alpha / K. */
export function mcnemar(pairs: number): Method {
  return ({ random, rollout }) => {
    for (let edit = 0; edit < EDITS; edit++) {
      let [wins, losses] = [0, 0]
      for (let row = 0; row < pairs; row++) {
        const passRate = random()
        const difference = rollout(passRate, edit) - rollout(passRate)
        if (difference > 0) wins++
        if (difference < 0) losses++
      }
      if (chanceOfAtMost(losses, wins + losses) <= 1 / THRESHOLD) return edit
    }
    return undefined
  }
}

function chanceOfAtMost(heads: number, flips: number): number {
  let term = 0.5 ** flips
  let sum = term
  for (let count = 1; count <= heads; count++) {
    term *= (flips - count + 1) / count
    sum += term
  }
  return sum
}
